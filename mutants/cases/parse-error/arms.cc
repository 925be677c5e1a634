#include <stdio.h>

bool is_adult(int age);

/* It is never built. */
int main() {
    printf("%s eighteen is adult\n", is_adult(18) ? "ok" : "FAIL");
}
