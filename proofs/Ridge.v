(** Ridge regression, whose slope has no limit, and whose scores can leave [-B, B]. *)
From Stabgen Require Export Penalised.

(** * The largest value of t (1 + rho sqrt (t (1 - t))) *)

Section Growth.
Context (r : R) (Hr : 0 <= r).
Let growth t := t * (1 + r * sqrt (t * (1 - t))).

(* It lies below its tangent at any p from 3/4. *)
Lemma growth_tangent p t : 3 / 4 <= p < 1 -> 0 <= t <= 1 ->
  2 * sqrt (1 - p) * (growth t - growth p) <= (t - p) * (2 * sqrt (1 - p) - r * sqrt p * (4 * p - 3)).
Proof.
  intros Hp Ht. unfold growth. rewrite !sqrt_mult by lra.
  generalize (sqrt_sqrt p ltac:(lra)) (sqrt_sqrt (1 - p) ltac:(lra)) (sqrt_sqrt t ltac:(lra)) (sqrt_sqrt (1 - t) ltac:(lra)).
  generalize (sqrt_lt_R0 p ltac:(lra)). generalize (sqrt p) (sqrt (1 - p)) (sqrt t) (sqrt (1 - t)). intros a b c d Ha Haa Hbb Hcc Hdd.
  enough (2 * b * (t * c * d - p * a * b) <= (t - p) * a * (3 - 4 * p)) by nra.
  apply (Rmult_le_reg_l a); auto.
  assert (Hmeans : 2 * (a * b * c * d) <= p * (1 - t) + (1 - p) * t).
  { replace (_ + _) with (a * a * (d * d) + b * b * (c * c)) by congruence. generalize (pow2_ge_0 (a * d - b * c)). lra. }
  apply Rle_trans with (t * (2 * (a * b * c * d)) - 2 * p * (a * a) * (b * b)); [lra|].
  apply Rle_trans with ((t - p) * (a * a) * (3 - 4 * p)); [|lra]. rewrite Haa, Hbb.
  generalize (Rmult_le_compat_l t _ _ (proj1 Ht) Hmeans) (Rmult_le_pos _ (2 * p - 1) (pow2_ge_0 (t - p))). lra.
Qed.

Lemma growth_le low high t : 3 / 4 <= low <= high -> high <= 1 ->
  r * sqrt low * (4 * low - 3) < 2 * sqrt (1 - low) -> ~ r * sqrt high * (4 * high - 3) < 2 * sqrt (1 - high) ->
  0 <= t <= 1 -> growth t <= high * (1 + r * sqrt (low * (1 - low))).
Proof.
  intros Hlow Hhigh Hrising Hfalling Ht.
  assert (Hbetween : forall p, low <= p <= high -> growth p <= high * (1 + r * sqrt (low * (1 - low)))).
  { intros p Hp. assert (sqrt (p * (1 - p)) <= sqrt (low * (1 - low))) by (apply sqrt_le_1_alt; nra).
    pose proof (sqrt_pos (p * (1 - p))). apply Rmult_le_compat; nra. }
  destruct (Rle_dec t high); [destruct (Rle_dec low t); [now apply Hbetween|]|].
  - assert (0 <= r * sqrt low * (4 * low - 3)) by (repeat apply Rmult_le_pos; auto using sqrt_pos; lra).
    assert (low < 1) by (destruct (Req_dec low 1) as [->|]; [rewrite (Rminus_diag_eq 1 1), sqrt_0 in Hrising|]; lra).
    eapply Rle_trans, (Hbetween low); [|lra]. generalize (growth_tangent low t ltac:(lra) Ht).
    generalize dependent (r * sqrt low * (4 * low - 3)). intros. nra.
  - eapply Rle_trans, (Hbetween high); [|lra].
    generalize (growth_tangent high t ltac:(lra) Ht) (sqrt_lt_R0 (1 - high) ltac:(lra)).
    generalize dependent (r * sqrt high * (4 * high - 3)). intros. nra.
Qed.

End Growth.

(** * The normal equations *)

(* With D the change in the weights, e the removed row's residual and x its row, (I + c X'X) D = c e x.
   Taking inner products with D and with the weights without that row gives the two inequalities. *)
Lemma ridge_inequalities T C kappa B zs j w w' : 0 < C -> rows_within T kappa -> targets_within T B -> (j < length zs)%nat ->
  minimises T C square zs w -> minimises T C square (without j zs) w' ->
  exists e spread, 0 <= e /\ 0 <= spread /\
    distance w w' * distance w w' + 2 * C * spread <= 2 * C * e * kappa * distance w w' /\
    e * e <= B * e + B * sqrt ((INR (length zs) - 1) * spread).
Proof.
  intros HC HT HB Hj Hw Hw'. set (z := example j zs). set (rest := without j zs) in *. set (D := sub w w').
  set (e := target T z - score T w z).
  pose proof (fun zs w t => stationary T C square HC square_slope (fun _ => square_has_slope _) 2 zs w t (fun _ => square_smooth _)) as Hzero.
  assert (Hchange : forall t, dot D t + 2 * C * total rest (fun i => score T D i * score T t i) = 2 * C * e * score T t z).
  { intros t. generalize (Hzero _ _ t Hw) (Hzero _ _ t Hw'). rewrite (total_without j zs) by easy. fold z rest.
    rewrite (total_ext rest _ (fun i => square_slope (target T i) (score T w' i) * score T t i + 2 * (score T D i * score T t i)))
      by (intros; unfold square_slope, score, D; expand; lra).
    rewrite total_plus, total_scal. unfold square_slope at 1. unfold e, D. expand. lra. }
  set (spread := total rest (fun i => score T D i * score T D i)).
  set (reach := total rest (fun i => Rabs (score T D i))).
  assert (Hspread : 0 <= spread) by (apply total_nonneg; intros; nra).
  assert (HB0 : 0 <= B) by (generalize (HB O) (Rabs_pos (target T O)); lra).
  pose proof (Hchange D) as HD. fold spread in HD. exists (Rabs e), spread. do 2 (split; auto using Rabs_pos). split.
  - assert (e * score T D z <= Rabs e * (kappa * distance w w')).
    { eapply Rle_trans; [apply Rle_abs|]. rewrite Rabs_mult. apply Rmult_le_compat_l; [apply Rabs_pos | now apply score_le]. }
    rewrite <- norm_square in HD. change (norm D) with (distance w w') in HD. nra.
  - assert (Hreach : reach <= sqrt ((INR (length zs) - 1) * spread)).
    { rewrite <- (sqrt_square reach) by (apply total_nonneg; intros; apply Rabs_pos). apply sqrt_le_1_alt.
      rewrite <- (length_without j) by easy. eapply Rle_trans; [apply total_square_le|].
      right. f_equal. apply total_ext; intros. symmetry. apply Rsqr_abs. }
    assert (Hold : - (e * score T w' z) <= B * reach).
    { assert (H : total rest (fun i => square_slope (target T i) (score T w' i) * score T D i) <=
                  total rest (fun i => 2 * (score T D i * score T w' i) + 2 * B * Rabs (score T D i))).
      { apply total_le; intros i. generalize (HB i). unfold square_slope. rewrite Rabs_le_iff. cases; nra. }
      rewrite total_plus, 2 total_scal in H. fold reach in H. apply (Rmult_le_compat_l C) in H; [|lra].
      apply (Rmult_le_reg_l C); auto. generalize (Hzero _ _ D Hw') (Hchange w'). rewrite (dot_sym _ w' D). lra. }
    assert (Hnew : 0 <= e * score T D z) by (apply (Rmult_le_reg_l C); auto; generalize (dot_nonneg _ D); nra).
    assert (Htarget : e * target T z <= B * Rabs e) by (generalize (HB z); rewrite Rabs_le_iff; cases; nra).
    replace (Rabs e * Rabs e) with (e * (target T z - score T w' z - score T D z)); [nra|].
    transitivity (e * e); [unfold e, score, D; expand; lra | apply Rsqr_abs].
Qed.

Theorem ridge_regression : ridge_regression_statement.
Proof.
  intros T n C kappa B low high Hn HC HT HB (Hlow & Hhigh & Hrising & Hfalling). pose proof (proj1 HT) as Hkappa.
  pose proof (INR_ge_1 n Hn). set (r := rho (INR n) C kappa).
  assert (Hr : 0 <= r) by (apply Rmult_le_pos; [lra | apply sqrt_pos]).
  assert (HB0 : 0 <= B) by (generalize (HB O) (Rabs_pos (target T O)); lra).
  pose proof (fun t => growth_le r Hr low high t Hlow Hhigh Hrising Hfalling) as Hgrowth. cbv beta in Hgrowth.
  set (G := high * _) in Hgrowth.
  apply (penalised_intro _ _ _ _ square_slope _ (2 * C * kappa * (B * G))); auto using square_has_slope;
    [unfold ridge_gamma, G, r; ring|].
  intros zs j w w' Hl Hj Hw Hw'.
  destruct (ridge_inequalities T C kappa B zs j w w') as (e & spread & He & Hspread & HD & Hresidual); auto. rewrite Hl in Hresidual.
  assert (HCk : 0 < 2 * C * kappa) by nra. revert HD. generalize (distance_nonneg w w'). generalize (distance w w'). intros d Hd HD.
  destruct He as [He| <-].
  2: { assert (0 <= G) by (specialize (Hgrowth 0); lra). assert (0 <= B * G) by nra. assert (d = 0) by nra. nra. }
  (* The change is the share t of the most that this residual could make. *)
  set (t := d / (2 * C * kappa * e)). assert (Hdt : d = 2 * C * kappa * e * t) by (unfold t; field; lra).
  assert (Ht0 : 0 <= t) by (apply Rle_mult_inv_pos; nra). clearbody t. subst d.
  assert (Hroom : spread <= 2 * C * (kappa * e) ^ 2 * (t * (1 - t))) by (apply (Rmult_le_reg_l (2 * C)); lra).
  assert (Hpos : 0 < 2 * C * (kappa * e) ^ 2) by (apply Rmult_lt_0_compat, pow_lt; nra).
  assert (Ht : 0 <= t * (1 - t)) by (apply (Rmult_le_reg_l _ _ _ Hpos); lra).
  assert (Hroot : sqrt ((INR n - 1) * spread) <= e * (r * sqrt (t * (1 - t)))).
  { apply le_of_squares; [repeat apply Rmult_le_pos; auto using sqrt_pos; lra|]. unfold r, rho.
    apply Rle_trans with ((kappa * e) ^ 2 * sqrt (2 * C * (INR n - 1)) ^ 2 * sqrt (t * (1 - t)) ^ 2); [|lra].
    rewrite sqrt_sqrt, !pow2_sqrt by (auto; apply Rmult_le_pos; lra).
    generalize (Rmult_le_compat_l (INR n - 1) _ _ ltac:(lra) Hroom). lra. }
  assert (Hfar : e <= B * (1 + r * sqrt (t * (1 - t)))).
  { apply (Rmult_le_reg_l e); auto. generalize (Rmult_le_compat_l B _ _ HB0 Hroot). lra. }
  rewrite (Rmult_assoc _ e). apply Rmult_le_compat_l; [lra|]. assert (Ht1 : t <= 1) by (clear - Ht; nra).
  generalize (Rmult_le_compat_l B _ _ HB0 (Hgrowth t (conj Ht0 Ht1))) (Rmult_le_compat_l t _ _ Ht0 Hfar). lra.
Qed.

Theorem ridge_kernel : ridge_kernel_statement.
Proof. intros T n C B low high Hn HC HT%gaussian_rows. now apply ridge_regression. Qed.
