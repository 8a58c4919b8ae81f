(** The mean of values in [0, 1] is stable. That of a coin meets the hypotheses, and has the known mean gap. *)
From Stabgen Require Export Stability.

Section Mean.
Context (y : nat -> R) (Hunit : forall z, 0 <= y z <= 1).
Let heads zs := sum (length zs) (fun j => y (example j zs)).
Let share zs := avg (length zs) (fun j => y (example j zs)).
Let M zs z := Rabs (share zs - y z).

Lemma heads_cons z zs : heads (z :: zs) = y z + heads zs.
Proof. apply sum_shift. Qed.

Lemma heads_share zs : heads zs = INR (length zs) * share zs.
Proof. apply sum_avg. Qed.

Lemma share_range zs : 0 <= share zs <= 1.
Proof. destruct zs; [unfold share, avg; simpl; lra|]. apply avg_between; [simpl; lia | auto]. Qed.

Lemma heads_without j zs : (j < length zs)%nat ->
  length zs = S (length (without j zs)) /\ heads zs = y (example j zs) + heads (without j zs).
Proof.
  revert j; induction zs as [|z zs IH]; intros [|j] Hj; simpl in Hj; try lia; [now rewrite heads_cons|].
  change (without (S j) (z :: zs)) with (z :: without j zs). change (example (S j) (z :: zs)) with (example j zs).
  rewrite !heads_cons. destruct (IH j) as [Hl Hh]; [lia|]. cbn [length]. split; [lia | lra].
Qed.

Lemma share_without j zs : (j < length zs)%nat ->
  share zs = share (without j zs) + (y (example j zs) - share (without j zs)) * (1 / INR (length zs)).
Proof.
  intros [Hl Hh]%heads_without. change (share zs) with (heads zs / INR (length zs)).
  rewrite Hh, heads_share, Hl, S_INR. field. generalize (pos_INR (length (without j zs))). lra.
Qed.

Lemma mean_stable N n (l : R -> R) gamma : (0 < n)%nat ->
  (forall a b, -1 <= a <= 1 -> -1 <= b <= 1 -> - (1 / INR n) <= a - b <= 1 / INR n -> Rabs (l a - l b) <= gamma) ->
  let M zs z := l (share zs - y z) in removal_stable N n M gamma /\ replacement_stable N n M gamma.
Proof.
  intros Hn H M'. assert (0 < 1 / INR n) by (apply Rdiv_lt_0_compat; [lra | now apply INR_pos]).
  assert (Hclose : forall zs zs' z t, share zs - share zs' = t * (1 / INR n) -> -1 <= t <= 1 -> Rabs (M' zs z - M' zs' z) <= gamma).
  { intros zs zs' z t ? ?. generalize (share_range zs) (share_range zs') (Hunit z). intros. apply H; nra. }
  split.
  - intros zs j z [Hl _] Hj _. apply (Hclose _ _ _ (y (example j zs) - share (without j zs))).
    + rewrite (share_without j zs), Hl by lia. ring.
    + generalize (share_range (without j zs)) (Hunit (example j zs)). lra.
  - intros zs j x z [Hl _] Hj _ _. apply (Hclose _ _ _ (y (example j zs) - y x)).
    + rewrite (share_without j zs), (share_without j (replace j x zs)) by (rewrite ?replace_length; lia).
      rewrite without_replace, example_replace, replace_length, Hl by lia. ring.
    + generalize (Hunit x) (Hunit (example j zs)). lra.
Qed.

Context (Hy : forall z, y z = 0 \/ y z = 1).

Lemma coin_loss zs z : M zs z = share zs + (1 - 2 * share zs) * y z.
Proof. unfold M, Rabs. pose proof (share_range zs). destruct Rcase_abs, (Hy z); nra. Qed.

Context (N : nat) (HN : (0 < N)%nat).
Let p := avg N y.

Lemma E_heads n : E N n heads = INR n * p.
Proof.
  induction n; [unfold heads; simpl; lra|]. cbn [E].
  rewrite (avg_ext _ _ (fun z => y z + INR n * p)), avg_plus, avg_const, S_INR; auto; [fold p; ring|].
  intros z _. now rewrite (E_ext _ _ _ _ (fun zs _ => heads_cons z zs)), E_plus, E_const, IHn.
Qed.

Lemma E_heads_square n : E N n (fun zs => heads zs ^ 2) = INR n * p * (1 - p) + (INR n * p) ^ 2.
Proof.
  induction n; [unfold heads; simpl; lra|]. cbn [E].
  rewrite (avg_ext _ _ (fun z => (1 + 2 * INR n * p) * y z + E N n (fun zs => heads zs ^ 2))).
  - rewrite avg_plus, avg_scal, avg_const, IHn, S_INR by easy. fold p. ring.
  - intros z _. rewrite (E_ext _ _ _ (fun zs => y z + 2 * y z * heads zs + heads zs ^ 2)).
    + rewrite E_plus, E_plus, E_const, E_scal, E_heads by easy. ring.
    + intros zs _. rewrite heads_cons. destruct (Hy z) as [-> | ->]; ring.
Qed.

Context (n : nat) (Hn : (0 < n)%nat).

Lemma coin_unit_loss : unit_loss N n M.
Proof. intros zs z _ _. rewrite coin_loss. pose proof (share_range zs). destruct (Hy z) as [-> | ->]; lra. Qed.

Lemma coin_mean_gap : E N n (gap N n M) = 2 * p * (1 - p) / INR n.
Proof.
  pose proof (INR_pos n Hn).
  rewrite (E_ext _ _ _ (fun zs => p - (1 + 2 * p) / INR n * heads zs + 2 / INR n ^ 2 * heads zs ^ 2)).
  - rewrite E_plus, E_minus, E_const, !E_scal, E_heads, E_heads_square by easy. field. lra.
  - intros zs [Hl _]. unfold gap, true_risk, empirical_risk.
    rewrite (avg_ext N _ _ (fun z _ => coin_loss zs z)), (avg_ext n _ _ (fun j _ => coin_loss zs (example j zs))).
    rewrite !avg_plus, !avg_scal, !avg_const, heads_share by easy. rewrite <- Hl in *. fold p (share zs). field. lra.
Qed.

End Mean.

Theorem mean_learner : mean_learner_statement.
Proof.
  intros N n y Hn Hy. split; [apply (mean_stable y Hy N n Rabs) | apply (mean_stable y Hy N n (fun a => a ^ 2))]; auto.
  - intros a b _ _ H%Rabs_le_iff. eapply Rle_trans, H. apply Rabs_triang_inv2.
  - pose proof (INR_ge_1 n Hn). assert (Hstep : 1 / INR n * INR n = 1) by (field; lra).
    replace (mean_gamma _) with (2 * (1 / INR n) - (1 / INR n) ^ 2) by (unfold mean_gamma; field; lra).
    assert (Hd : 0 <= 1 / INR n <= 1) by nra. revert Hd. generalize (1 / INR n). clear. intros d Hd.
    assert (Hone : forall a b, 0 <= a <= 1 -> a - d <= b -> a ^ 2 - b ^ 2 <= 2 * d - d ^ 2).
    { intros a b Ha Hb. destruct (Rle_dec a d); [|assert ((a - d) ^ 2 <= b ^ 2) by nra]; nra. }
    intros a b Ha Hb Hab. apply Rabs_le_iff.
    generalize (Hone a b) (Hone b a) (Hone (- a) (- b)) (Hone (- b) (- a)). lra.
Qed.

Theorem coin_mean : coin_mean_statement.
Proof.
  intros N n y HN Hn Hy M. assert (Hunit : forall z, 0 <= y z <= 1) by (intros z; generalize (Hy z); lra).
  destruct (mean_learner N n y Hn Hunit) as [[Hremoval Hreplacement] _]. do 2 (split; auto). split; [|now apply coin_mean_gap].
  do 2 (split; auto). split; [now apply coin_unit_loss | now apply removal_implies_replacement].
Qed.
