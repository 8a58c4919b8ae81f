(** The tilting lemma: the product of the tilted densities has mean at most W. *)
From Stabgen Require Export Stability TiltRace TiltUnique.

Definition density N lam (f : nat -> R) z := exp (- lam * f z) / avg N (fun x => exp (- lam * f x)).

Lemma density_pos N lam f z : (0 < N)%nat -> 0 < density N lam f z.
Proof. intros HN. apply Rdiv_lt_0_compat, avg_pos; auto using exp_pos. Qed.

Lemma product_scal k c f : product k (fun i => c * f i) = c ^ k * product k f.
Proof. induction k; simpl; [|rewrite IHk]; ring. Qed.

Lemma exp_pow x k : exp x ^ k = exp (INR k * x).
Proof. rewrite <- sum_const, <- product_exp. induction k; simpl; [|rewrite IHk]; ring. Qed.

Lemma finite_bounded k (P : nat -> R -> Prop) : (forall i B B', B <= B' -> P i B -> P i B') ->
  (forall i, exists B, P i B) -> exists B, forall i, (i < k)%nat -> P i B.
Proof.
  intros Hup H. induction k as [|k [B HB]]; [now exists 0|]. destruct (H k) as [B' HB']. exists (Rmax B B').
  intros i Hi. inversion Hi; eauto using Rmax_l, Rmax_r.
Qed.

Lemma sample_bounded N n (F : list nat -> R) : exists B, forall zs, sample N n zs -> F zs <= B.
Proof.
  revert F; induction n; intros F; [exists (F nil); intros [] []; [lra | easy]|].
  destruct (finite_bounded N (fun z B => forall zs, sample N n zs -> F (z :: zs) <= B)) as [B HB];
    eauto using Rle_trans.
  exists B. intros ? (z & zs & -> & Hz & Hzs)%sample_inv. auto.
Qed.

Section Tilting.
Context (N K : nat) (m : nat -> learner) (gamma lam : R).
Let n := S K.
Let b := 2 * gamma * lam.
Let a := 4 * gamma * lam.
Hypothesis (HN : (0 < N)%nat) (Hlam : 0 < lam) (Hsmall : INR K * a < 1).
Hypothesis Hstable : forall j, (j < n)%nat -> replacement_stable N n (m j) (2 * gamma).
Hypothesis Hignores : forall j x zs z, m j (replace j x zs) z = m j zs z.

Let Hb : 0 <= b.
Proof. generalize (replacement_stable_nonneg N n _ _ HN ltac:(lia) (Hstable O ltac:(lia))). unfold b. nra. Qed.

(* Example j wins its race even if its own weight shrinks, and all others grow, by the factor exp (r b). *)
Let win step zs j r :=
  wins N step (example j zs) (exp (- lam * m j zs (example j zs) - INR r * b))
    (fun y => exp (- lam * m j zs y + INR r * b)).

Lemma win_nested step zs j r s ts : (r <= s)%nat -> win step zs j s ts = true -> win step zs j r ts = true.
Proof. intros H%le_INR. apply wins_weaken; intros; apply exp_le; nra. Qed.

Lemma win_excludes step zs ys j r ts : sample N n zs -> sample N n ys -> (j < n)%nat -> mismatches zs ys = S r ->
  win step zs j r ts = true -> win step ys j O ts = true -> example j zs = example j ys.
Proof.
  intros Hzs Hys Hj Hd. destruct (Nat.eq_dec (example j zs) (example j ys)) as [|Hne]; auto.
  rewrite (mismatches_replace zs ys j) in Hd by (auto; destruct Hzs, Hys; congruence). injection Hd as Hd.
  assert (H : forall y, (y < N)%nat -> Rabs (m j zs y - m j ys y) <= INR r * (2 * gamma)).
  { intros y Hy. rewrite <- Hd, <- (Hignores j (example j ys) zs).
    apply (mismatches_change N _ n (fun zs => m j zs y)); eauto. intros. now apply Hstable. }
  setoid_rewrite Rabs_le_iff in H. apply wins_unique; apply exp_le; unfold b; simpl.
  - generalize (H (example j zs) ltac:(eauto)). nra.
  - generalize (H (example j ys) ltac:(eauto)). nra.
Qed.

Lemma win_likely eps : 0 < eps -> exists step Q T, (0 < Q)%nat /\
  forall zs j r, sample N n zs -> (j < n)%nat -> (r <= K)%nat ->
  exp (- eps) / INR N * density N lam (m j zs) (example j zs) * (1 - INR r * a) <= Pr Q T (win step zs j r).
Proof.
  intros Heps.
  destruct (finite_bounded n (fun j B => forall zs, sample N n zs -> Rabs (m j zs (example j zs)) <= B)) as [B HB];
    eauto using Rle_trans, sample_bounded.
  destruct (race_exists N (exp (- lam * B - INR K * b)) (exp (lam * B)) eps HN (exp_pos _) Heps)
    as (step & levels & T & Hlevels & Hrace).
  exists step, (levels * N)%nat, T. split; [lia|]. intros zs j r Hzs Hj Hr%le_INR.
  specialize (HB j Hj zs Hzs). apply Rabs_le_iff in HB. pose proof (pos_INR r). pose proof (INR_pos N HN).
  apply Rle_trans with (exp (- eps) / INR N * density N lam (m j zs) (example j zs) * exp (- (INR r * a))).
  { apply Rmult_le_compat_l, exp_ineq1_le. left.
    apply Rmult_lt_0_compat; [apply Rdiv_lt_0_compat|]; auto using exp_pos, density_pos. }
  apply (Rmult_le_reg_r (sum N (fun y => exp (- lam * m j zs y + INR r * b)))); [auto using sum_pos, exp_pos|].
  eapply Rle_trans, Hrace; eauto using Rlt_le, exp_pos; [|split; apply exp_le; nra | apply exp_le; nra].
  rewrite (sum_ext _ _ _ (fun y _ => exp_plus _ _)), sum_scal_r, sum_avg.
  replace (_ - INR r * b) with (- lam * m j zs (example j zs) + - (INR r * a) + INR r * b) by (unfold a, b; lra).
  rewrite !exp_plus. unfold density. right. field. split; apply Rgt_not_eq; auto. apply avg_pos; auto using exp_pos.
Qed.

Let mean := E N n (fun zs => product n (fun j => density N lam (m j zs) (example j zs))).

Lemma tilting_nearly eps : 0 < eps -> exp (- eps) ^ n * ((1 + a) ^ K * (1 - INR K * a)) * mean <= 1.
Proof.
  intros (step & Q & T & HQ & Hwin)%win_likely. pose proof (INR_pos N HN).
  assert (Ha : 0 <= a) by (unfold a, b in *; lra).
  eapply Rle_trans, (good_samples N K Q T (win step) HN HQ (win_excludes step)).
  fold n. unfold mean. rewrite <- !E_scal. apply E_le; intros zs Hzs.
  set (p j := exp (- eps) / INR N * density N lam (m j zs) (example j zs)).
  assert (Hp : forall j, 0 <= p j).
  { left. apply Rmult_lt_0_compat; [apply Rdiv_lt_0_compat|]; auto using exp_pos, density_pos. }
  apply Rle_trans with (INR N ^ n * (product n p * ((1 + a) ^ K * (1 - INR K * a)))).
  { replace (exp (- eps)) with (INR N * (exp (- eps) / INR N)) by (field; lra).
    unfold p. rewrite product_scal, Rpow_mult_distr. lra. }
  apply Rmult_le_compat_l; [apply pow_le; lra|].
  eapply Rle_trans, (Pr_few_fail Q T K a n Ha ltac:(lra) (win step zs) p).
  - apply Rmult_le_compat_l; [now apply product_nonneg|]. eapply Rle_trans, total_good; try lra.
    replace (_ + (1 - INR K * a)) with (1 + a) by (rewrite S_INR; lra). unfold n. rewrite S_INR. simpl. lra.
  - intros j Hj. split; [|split]; [easy | apply win_nested | intros r; now apply Hwin].
Qed.

Lemma tilting : mean <= exp (ln_W (INR n) gamma lam).
Proof.
  destruct (Rlt_le_dec 0 mean) as [Hpos|]; [|generalize (exp_pos (ln_W (INR n) gamma lam)); lra].
  rewrite <- (exp_ln mean Hpos). apply exp_le, le_epsilon. intros eps Heps.
  pose proof (INR_pos n ltac:(lia)) as Hn. pose proof (tilting_nearly _ (Rdiv_lt_0_compat _ _ Heps Hn)) as H.
  rewrite <- (exp_ln mean), <- (exp_ln (1 + a)), <- (exp_ln (1 - _)), !exp_pow, <- !exp_plus in H
    by (unfold a, b in *; lra).
  apply ln_le in H; [|apply exp_pos]. rewrite ln_exp, ln_1 in H.
  replace (INR n * _) with (- eps) in H by (field; lra).
  unfold ln_W. replace (INR n - 1) with (INR K) by (unfold n; rewrite S_INR; lra). fold a. lra.
Qed.

End Tilting.

Theorem tilting_lemma : tilting_lemma_statement.
Proof.
  intros N [|K] m gamma lam HN Hn [Hlam Hsmall] Hstable Hignores; [easy|].
  apply (tilting N K m gamma lam); auto. rewrite S_INR in Hsmall. lra.
Qed.
