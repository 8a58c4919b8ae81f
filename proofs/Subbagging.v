(** Subbagging: a row is in at most one bag of each shuffle, and changes only the members that hold it. *)
From Stabgen Require Export Certificate Losses.

Lemma sum_split k l f : sum (k + l) f = sum k f + sum l (fun i => f (k + i)%nat).
Proof. induction l; [rewrite Nat.add_0_r | rewrite Nat.add_succ_r]; simpl; lra. Qed.

Lemma sum_at_most_one k (P : nat -> Prop) (test : forall i, {P i} + {~ P i}) :
  (forall i j, (i < k)%nat -> (j < k)%nat -> P i -> P j -> i = j) -> sum k (fun i => if test i then 1 else 0) <= 1.
Proof.
  induction k as [|k IH]; intros H; simpl; [lra|]. destruct (test k) as [Hk|]; [|rewrite Rplus_0_r; auto].
  rewrite (sum_ext _ _ (fun _ => 0)), sum_const; [lra|]. intros i Hi. destruct (test i); auto. enough (i = k) by lia. auto.
Qed.

Lemma bags_holding shuffle n bags size j : (0 < size <= n)%nat -> shuffles_rows shuffle n ->
  sum bags (fun q => if in_dec Nat.eq_dec j (bag shuffle n size q) then 1 else 0) <= INR (shuffles n bags size).
Proof.
  intros Hsize Hshuffle. unfold shuffles, bag. set (p := (n / size)%nat). set (holds q := if in_dec _ _ _ then 1 else 0).
  assert (Hp : (0 < p)%nat) by now apply Nat.div_str_pos. assert (Hfits : (size * p <= n)%nat) by (apply Nat.mul_div_le; lia).
  assert (Hwhole : forall k, sum (k * p) holds <= INR k).
  { induction k as [|k IH]; [simpl; lra|]. rewrite Nat.mul_succ_l, sum_split, S_INR. apply Rplus_le_compat; auto.
    apply sum_at_most_one. intros q q' Hq Hq' (i & Hi & Hlow%in_seq)%in_map_iff (i' & Hi' & Hlow'%in_seq)%in_map_iff.
    rewrite <- (Nat.div_unique (k * p + q) p k q), <- (Nat.mod_unique (k * p + q) p k q) in Hi by lia.
    rewrite <- (Nat.div_unique (k * p + q') p k q'), <- (Nat.mod_unique (k * p + q') p k q') in Hi' by lia.
    rewrite <- Hi' in Hi. apply Hshuffle in Hi; nia. }
  eapply Rle_trans, Hwhole. generalize (Nat.div_mod (bags + p - 1) p) (Nat.mod_upper_bound (bags + p - 1) p).
  set (k := (_ / p)%nat). intros. replace (k * p)%nat with (bags + (k * p - bags))%nat by lia. rewrite sum_split.
  enough (0 <= sum (k * p - bags) (fun i => holds (bags + i)%nat)) by lra. apply sum_nonneg; intros. unfold holds. destruct in_dec; lra.
Qed.

Theorem subbagging_ensemble : subbagging_ensemble_statement.
Proof.
  intros l c member B shuffle n bags size Hl HB Hshuffle Hbags Hsize.
  apply has_beta_intro; [lia | intros; apply (Hl _ _ 0) |]. intros zs j x z _ _.
  eapply Rle_trans; [apply Hl|]. set (held := INR (shuffles n bags size)).
  replace (subbagging_beta _ _ _ _) with (c * (2 * B * held / INR bags)) by (unfold subbagging_beta; lra).
  apply Rmult_le_compat_l; [apply (lipschitz_nonneg _ _ (Hl z))|]. unfold subbagged. rewrite <- avg_minus.
  set (holds q := if in_dec Nat.eq_dec j (bag shuffle n size q) then 1 else 0).
  apply Rle_trans with (avg bags (fun q => 2 * B * holds q)).
  - set (answer zs q := member q (map (fun i => example i zs) (bag shuffle n size q)) z).
    enough (H : forall q, - (2 * B * holds q) <= answer zs q - answer (replace j x zs) q <= 2 * B * holds q).
    { apply Rabs_le_iff. rewrite <- avg_opp. split; apply avg_le; intros; apply H. }
    assert (Hanswer : forall zs q, - B <= answer zs q <= B) by (intros; apply Rabs_le_iff, HB).
    intros q. unfold holds. destruct in_dec as [|Hout].
    + generalize (Hanswer zs q) (Hanswer (replace j x zs) q). lra.
    + unfold answer. rewrite (map_ext_in (fun i => example i (replace j x zs)) (fun i => example i zs)); [lra|].
      intros i Hi. apply example_replace_other. congruence.
  - apply Rmult_le_compat_r; [left; now apply Rinv_0_lt_compat, INR_pos|]. rewrite sum_scal.
    apply Rmult_le_compat_l; [generalize (HB O nil O) (Rabs_pos (member O nil O)); lra | now apply bags_holding].
Qed.

Theorem subbagging_majority : subbagging_majority_statement.
Proof.
  intros bags vote right wrong Hbags Hdiffer votes H. set (margin := avg _ _).
  enough (margin <= 0) by (unfold symmetric_ramp; cases). apply Rle_trans with ((votes right - votes wrong) / INR bags).
  - unfold votes. rewrite <- sum_minus. apply avg_le; intros q _.
    destruct (Nat.eqb_spec (vote q) right), (Nat.eqb_spec (vote q) wrong); lra || congruence.
  - generalize (Rinv_0_lt_compat _ (INR_pos _ Hbags)). nra.
Qed.
