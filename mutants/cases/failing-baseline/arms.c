#include <stdio.h>

int is_adult(int age);

/* The arm is wrong, so it fails before anything is mutated. */
int main(void) {
    const int passed = is_adult(17);
    printf("%s seventeen is adult\n", passed ? "ok" : "FAIL");
    return !passed;
}
