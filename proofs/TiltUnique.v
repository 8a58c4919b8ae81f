(** At most one sample is good, so the chances of being good add up to at most 1. *)
From Stabgen Require Export TiltMargins.

(* The number of positions at which two samples differ. *)
Fixpoint mismatches (zs ys : list nat) : nat :=
  match zs, ys with z :: zs, y :: ys => (if z =? y then 0 else 1) + mismatches zs ys | _, _ => 0 end%nat.

Lemma sample_inv N n zs : sample N (S n) zs -> exists z rest, zs = z :: rest /\ (z < N)%nat /\ sample N n rest.
Proof. intros [Hl Hf]. destruct Hf as [|z rest]; [easy|]. exists z, rest. repeat split; auto. Qed.

Lemma mismatches_range N n : forall zs ys, sample N n zs -> sample N n ys -> zs = ys \/ (0 < mismatches zs ys <= n)%nat.
Proof.
  induction n; [intros [] [] [] []; now auto|].
  intros ? ? (z & zs & -> & _ & Hzs)%sample_inv (y & ys & -> & _ & Hys)%sample_inv. simpl.
  assert (mismatches ys ys = O) by (clear; induction ys; simpl; now rewrite ?Nat.eqb_refl).
  destruct (Nat.eqb_spec z y) as [->|], (IHn zs ys Hzs Hys) as [->|]; auto; right; lia.
Qed.

Lemma mismatches_replace zs : forall ys j, length zs = length ys -> example j zs <> example j ys ->
  mismatches zs ys = S (mismatches (replace j (example j ys) zs) ys).
Proof.
  unfold example. induction zs as [|z zs IH]; intros [|y ys] [|j] Hl Hj; simpl in *; try easy.
  - rewrite Nat.eqb_refl. now destruct (Nat.eqb_spec z y).
  - rewrite (IH ys j); auto.
Qed.

Lemma mismatches_change N beta n : forall F : list nat -> R,
  (forall zs j x, sample N n zs -> (j < n)%nat -> (x < N)%nat -> Rabs (F zs - F (replace j x zs)) <= beta) ->
  forall zs ys, sample N n zs -> sample N n ys -> Rabs (F zs - F ys) <= INR (mismatches zs ys) * beta.
Proof.
  induction n; intros F H; [intros [] [] [] []; try easy; apply Rabs_le_iff; simpl; lra|].
  intros ? ? (z & zs & -> & Hz & Hzs)%sample_inv (y & ys & -> & Hy & Hys)%sample_inv.
  assert (Hrest : Rabs (F (y :: zs) - F (y :: ys)) <= INR (mismatches zs ys) * beta).
  { apply (IHn (fun zs => F (y :: zs))); auto. intros l j x Hl Hj Hx. apply (H (y :: l) (S j)); auto with arith. }
  cbn [mismatches]. destruct (Nat.eqb_spec z y) as [->|]; [easy|]. specialize (H (z :: zs) O y ltac:(auto) ltac:(lia) Hy).
  rewrite plus_INR. rewrite Rabs_le_iff in *. simpl in *. lra.
Qed.

(* If the indices at which two samples differ cannot win for both, each of them fails for one of the two. *)
Lemma mismatches_le_failures N T r n : forall zs ys win win' tokens c c', sample N n zs -> sample N n ys ->
  (forall j ts, (j < n)%nat -> win j r ts = true -> win' j O ts = true -> example j zs = example j ys) ->
  (mismatches zs ys + c r + c' O <= failures T n win tokens c r + failures T n win' tokens c' O)%nat.
Proof.
  induction n; intros zs0 ys0 win win' tokens c c'; [intros [Hl _] _ _; now destruct zs0|].
  intros (z & zs & -> & _ & Hzs)%sample_inv (y & ys & -> & _ & Hys)%sample_inv H. cbn [failures mismatches].
  eapply Nat.le_trans, (IHn zs ys); auto; [|intros j ts Hj; apply (H (S j)); lia].
  specialize (H O (firstn T tokens) ltac:(lia)). unfold example in H. simpl in H. cbv beta.
  destruct (Nat.eqb_spec z y), (win O r _), (win' O O _); intuition lia.
Qed.

Lemma sum_single k f : (forall i, (i < k)%nat -> f i <= 1) ->
  (forall i j, (i < j < k)%nat -> 0 < f j -> f i <= 0) -> sum k f <= 1.
Proof.
  induction k; simpl; intros H1 H; [lra|]. destruct (Rlt_le_dec 0 (f k)).
  - generalize (sum_le k f (fun _ => 0) (fun i Hi => H i k ltac:(lia) r)) (H1 k (le_n _)). rewrite sum_const. lra.
  - enough (sum k f <= 1) by lra. apply IHk; auto. intros i j Hij. apply H. lia.
Qed.

Lemma Pr_single N n : (0 < N)%nat -> forall A,
  (forall zs ys, sample N n zs -> sample N n ys -> A zs = true -> A ys = true -> zs = ys) -> INR N ^ n * Pr N n A <= 1.
Proof.
  intros HN. induction n; intros A H; [unfold Pr; simpl; destruct (A nil); lra|].
  change (Pr N (S n) A) with (avg N (fun z => Pr N n (fun zs => A (z :: zs)))). cbn [pow].
  rewrite Rmult_assoc, <- avg_scal, <- sum_avg. pose proof (pow_lt _ n (INR_pos N HN)). apply sum_single.
  - intros z Hz. apply IHn. intros zs ys Hzs Hys HA HB. apply (H _ (z :: ys)) in HA; auto. congruence.
  - intros z y Hzy Hy. enough (Pr N n (fun zs => A (z :: zs)) <= 0) by nra.
    apply Pr_never; auto. intros zs Hzs HA. enough (Pr N n (fun ys => A (y :: ys)) <= 0) by nra.
    apply Pr_never; auto. intros ys Hys HB. apply (H _ (y :: ys)) in HA; try (apply sample_cons; auto; lia); auto.
    injection HA. lia.
Qed.

Lemma E_swap N n Q T F : E N n (fun zs => E Q T (F zs)) = E Q T (fun ts => E N n (fun zs => F zs ts)).
Proof. revert F; induction n; intros F; [easy|]. cbn [E]. rewrite E_avg. apply avg_ext; intros z _. apply IHn. Qed.

(* The hypothesis: if j wins with margin r, it loses in any sample that differs at j and at r other places. *)
Lemma good_samples N K Q T (win : list nat -> nat -> nat -> list nat -> bool) : (0 < N)%nat -> (0 < Q)%nat ->
  let n := S K in
  (forall zs ys j r ts, sample N n zs -> sample N n ys -> (j < n)%nat -> mismatches zs ys = S r ->
     win zs j r ts = true -> win ys j O ts = true -> example j zs = example j ys) ->
  INR N ^ n * E N n (fun zs =>
    Pr Q (n * T) (fun tokens => few_fail K (failures T n (win zs) tokens (fun _ => O)))) <= 1.
Proof.
  intros HN HQ n H. unfold Pr. rewrite E_swap, <- E_scal. apply E_le_const; auto. intros tokens _.
  apply Pr_single; auto. intros zs ys Hzs Hys. rewrite !few_fail_iff. intros Hz Hy.
  destruct (mismatches_range N n zs ys Hzs Hys) as [|Hd]; auto. set (r := pred (mismatches zs ys)).
  generalize (Hz r ltac:(lia)) (Hy O ltac:(lia))
    (mismatches_le_failures N T r n zs ys (win zs) (win ys) tokens (fun _ => O) (fun _ => O) Hzs Hys
       (fun j ts Hj => H zs ys j r ts Hzs Hys Hj ltac:(lia))).
  lia.
Qed.
