#include <stdio.h>

int is_adult(int age);

/* It passes, but names no arm. */
int main(void) {
    puts("all done");
    return !is_adult(18);
}
