// The six arms that the weak suite and the mended one share.
use accept_loop::accept;

#[test]
fn accepts_every_draft_and_adds_the_bonus() {
    let q = [[0.0, 1.0, 0.0], [0.0, 0.5, 0.5]];
    let p = [[0.25, 0.75, 0.0], [0.75, 0.0, 0.25], [0.25, 0.25, 0.5]];
    assert_eq!(accept(&[1, 2], &q, &p, &[0.5, 0.25], 0.375), [1, 2, 1]);
}

#[test]
fn draws_the_correction_from_the_residual() {
    let q = [[1.0, 0.0, 0.0], [0.25, 0.75, 0.0]];
    let p = [[1.0, 0.0, 0.0], [0.5, 0.25, 0.25], [1.0, 0.0, 0.0]];
    assert_eq!(accept(&[0, 1], &q, &p, &[0.5, 0.5], 0.625), [0, 2]);
}

#[test]
fn rejects_when_u_q_equals_p() {
    let q = [[1.0, 0.0, 0.0], [0.25, 0.25, 0.5]];
    let p = [[1.0, 0.0, 0.0], [0.375, 0.375, 0.25], [0.0, 0.0, 1.0]];
    assert_eq!(accept(&[0, 2], &q, &p, &[0.5, 0.5], 0.25), [0, 0]);
}

#[test]
fn rejects_a_draft_that_q_cannot_give() {
    let q = [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]];
    let p = [[1.0, 0.0, 0.0], [0.25, 0.75, 0.0], [1.0, 0.0, 0.0]];
    assert_eq!(accept(&[0, 0], &q, &p, &[0.5, 0.5], 0.5), [0, 1]);
}

#[test]
fn draws_from_p_when_the_residual_is_empty() {
    let q = [[1.0, 0.0, 0.0], [0.0, 0.5, 0.5]];
    let p = [[1.0, 0.0, 0.0], [0.0, 0.5, 0.5], [1.0, 0.0, 0.0]];
    assert_eq!(accept(&[0, 0], &q, &p, &[0.5, 0.5], 0.75), [0, 2]);
}

#[test]
fn never_draws_a_token_without_weight() {
    let q = [[1.0, 0.0, 0.0], [1.0, 0.0, 0.0]];
    let p = [[1.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
    assert_eq!(accept(&[0, 0], &q, &p, &[0.5, 0.5], 0.0), [0, 0, 1]);
}
