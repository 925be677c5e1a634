// The parenthesis is never closed.
bool is_adult(int age) {
    return (age >= 18;
}
