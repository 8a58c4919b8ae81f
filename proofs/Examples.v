(** The hypotheses about learners can be met, and the SVM's constant is attained. *)
From Stabgen Require Export Kernels Penalised.

Definition ramp_task (V : space) (rows : nat -> V) y (Hy : forall z, y z = 1 \/ y z = -1) :=
  Build_task V rows y (fun z => ramp 1 (y z)) (1 / 1) (fun z => proj1 (margin_losses 1 (y z) Rlt_0_1 (Hy z))).

Theorem tasks_exist : tasks_exist_statement.
Proof.
  destruct (spaces_exist 1%nat (fun z _ => INR z) 1 Rlt_0_1) as (_ & V & rows & Hrows).
  set (y z := match z with O => 1 | _ => -1 end). assert (Hy : forall z, y z = 1 \/ y z = -1) by (intros []; auto).
  exists (ramp_task V rows y Hy). assert (Hgaussian : gaussian (ramp_task V rows y Hy)) by (repeat eexists; apply Hrows).
  split; [easy|]. split; [now apply gaussian_rows|]. repeat split; auto; [| now left | right; auto using Rlt_0_1 | | simpl; lra].
  - intros z. apply Rabs_le_iff. generalize (Hy z). simpl. lra.
  - apply sqrt_lt_R0. expand. cbn [row weights ramp_task]. rewrite (dot_sym _ (rows 1%nat) (rows O)), !Hrows.
    unfold gaussian_kernel. cbn [sum INR]. replace (1 - 1) with (0 - 0) by lra.
    generalize (exp_increasing (- (0 + (0 - 1) ^ 2) / (2 * 1 ^ 2)) (- (0 + (0 - 0) ^ 2) / (2 * 1 ^ 2))). lra.
Qed.

Theorem training_losses : training_losses_statement.
Proof.
  intros t y Ht. repeat split; eauto using has_slope_convex, hinge_has_slope, square_has_slope, huber_has_slope, logistic_has_slope.
Qed.

Theorem settings_exist : settings_exist_statement.
Proof.
  intros n C kappa gamma c decay Hn Hkappa Hc Hdecay. split; [eexists; left; apply Rle_refl|]. split; [|split].
  - unfold brackets, rising. rewrite (Rminus_diag_eq 1 1), sqrt_0, sqrt_1 by easy. generalize (sqrt_lt_R0 (1 - 3 / 4)).
    assert (0 <= rho n C kappa) by (apply Rmult_le_pos; [lra | apply sqrt_pos]). lra.
  - apply Rdiv_lt_0_compat; [lra|]. generalize (Rmult_lt_0_compat _ _ Hc (pow_lt _ 2 Hkappa)). lra.
  - exists (/ (2 * n)). assert (0 < / (2 * n)) by (apply Rinv_0_lt_compat; lra). split; auto.
    assert (n * / (2 * n) = 1 / 2) by (field; lra). assert (capped gamma <= 1 / 2) by apply Rmin_r.
    assert (capped gamma * / (2 * n) <= 1 / 2 * / (2 * n)) by nra. nra.
Qed.

Theorem orders_exist : orders_exist_statement.
Proof. intros n epochs. split; [induction epochs; simpl; auto using seq_NoDup | easy]. Qed.

(* Every row is 1 and has the label 1. On k rows the weight is C k, so one row moves the ramp loss by C. *)
Theorem penalised_svm_attained : penalised_svm_attained_statement.
Proof.
  set (T := ramp_task (euclidean 1) (fun _ _ => 1) (fun _ => 1) (fun _ => or_introl eq_refl)). exists T. split; [|split].
  - split; [lra|]. intros z. unfold norm. simpl. rewrite Rplus_0_l, Rmult_1_l, sqrt_1. lra.
  - now left.
  - intros n C w gamma Hn HC Hsmall Hw Hstable.
    assert (Hloss : forall zs, C * INR (length zs) <= 1 -> linear T w zs O = 1 - C * INR (length zs)).
    { intros zs Hk. assert (0 <= C * INR (length zs)) by (generalize (pos_INR (length zs)); nra).
      generalize (Hw zs (fun _ => C * INR (length zs))). unfold objective, linear, score. simpl. rewrite !total_const, <- !(Rmult_assoc C).
      generalize dependent (C * INR (length zs)). generalize (w zs O). clear. intros f k ? ? Hf.
      replace f with k; [unfold ramp; cases|].
      enough ((k - f) ^ 2 <= 0) by (apply Rminus_diag_uniq, Rsqr_0_uniq; generalize (pow2_ge_0 (k - f)); unfold Rsqr; lra).
      revert Hf. unfold hinge. cases; nra. }
    destruct (sample_exists 1 n) as [zs Hs]; auto. generalize (Hstable zs O O Hs Hn Nat.lt_0_1). destruct Hs as [<- _].
    rewrite !Hloss; rewrite ?length_without, ?Rabs_le_iff by easy; unfold svm_gamma; simpl; lra.
Qed.
