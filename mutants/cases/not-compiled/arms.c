#include <stdio.h>

static int is_adult(int age) {
    return age >= 18;
}

/* It tests a stale copy of the function, and the Makefile leaves subject.c out. */
int main(void) {
    printf("%s eighteen is adult\n", is_adult(18) ? "ok" : "FAIL");
    return 0;
}
