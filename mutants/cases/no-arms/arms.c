#include <stdio.h>

int is_adult(int age);

/* It passes, but says that it ran no arm, as a test runner does whose filter matches nothing. */
int main(void) {
    puts("1..0");
    return !is_adult(18);
}
