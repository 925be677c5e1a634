#include <stdio.h>

int count_digits(unsigned number);

/* It never ends once the division is deleted. */
int main(void) {
    const int passed = count_digits(100) == 3;
    printf("%s a hundred has three digits\n", passed ? "ok" : "FAIL");
    return !passed;
}
