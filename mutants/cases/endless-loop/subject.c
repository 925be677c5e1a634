int count_digits(unsigned number) {
    int digits = 0;
    while (number) {
        number /= 10;
        digits++;
    }
    return digits;
}
