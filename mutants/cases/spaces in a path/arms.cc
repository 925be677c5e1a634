#include <stdio.h>

bool is_adult(int age);

/* A sound project: only its names are awkward. */
int main() {
    const bool passed = is_adult(18) && !is_adult(17);
    printf("%s adulthood starts at eighteen\n", passed ? "ok" : "FAIL");
    return !passed;
}
