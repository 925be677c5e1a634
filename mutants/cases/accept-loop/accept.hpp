// One round of speculative decoding, as an engine might keep it in a header.
#pragma once

template <class Weight> float total(int vocab, Weight weight) {
    float sum = 0;
    for (int id = 0; id < vocab; id++)
        sum += weight(id);
    return sum;
}

// The first id at which the running sum of weight(id) exceeds u times the total.
template <class Weight> int draw(int vocab, float u, Weight weight) {
    const float threshold = u * total(vocab, weight);
    int id = 0;
    while (total(id + 1, weight) <= threshold)
        id++;
    return id;
}

// Row i of p and q starts at i * vocab. Writes the accepted drafts and one token more, and returns their
// count.
template <class Token>
int accept(int vocab, int k, const Token *drafts, const float *q, const float *p, const float *u_accept,
           float u_sample, Token *tokens) {
    int accepted = 0;
    for (int i = 0; i < k; i++) {
        const int x = i * vocab + drafts[i];
        if (!(q[x] > 0 && u_accept[i] * q[x] < p[x]))
            break;
        tokens[accepted++] = drafts[i];
    }
    const int row = accepted * vocab;
    const auto residual = [&](int id) { return __builtin_fmaxf(p[row + id] - q[row + id], 0); };
    const auto target = [&](int id) { return p[row + id]; };
    const bool from_residual = accepted < k && total(vocab, residual) > 0;
    tokens[accepted] = from_residual ? draw(vocab, u_sample, residual) : draw(vocab, u_sample, target);
    return accepted + 1;
}
