(** Penalised learners whose training loss has a limited slope: the SVM, the kernel SVM and Huber regression. *)
From Stabgen Require Export Certificate Minimisers.

Lemma penalised_intro T n C phi slope kappa c gamma : (0 < n)%nat -> 0 < C -> rows_within T kappa ->
  (forall z, has_slope (phi (target T z)) (slope (target T z))) -> gamma = lipschitz T * kappa * c ->
  (forall zs j w w', length zs = n -> (j < length zs)%nat ->
     minimises T C phi zs w -> minimises T C phi (without j zs) w' -> distance w w' <= c) ->
  penalised_has_gamma T n C phi kappa gamma.
Proof.
  intros Hn HC HT Hslope -> H. split; [now apply (minimisers_exist T C phi HC slope)|]. intros w Hw.
  assert (Hgamma : has_gamma n (linear T w) (lipschitz T * kappa * c)).
  { apply has_gamma_intro; auto. intros zs j Hl Hj. apply (H zs j); auto. lia. }
  split; auto. intros u e He. apply (certificate n (linear T w)); auto using linear_range; [apply Hgamma|].
  intros. apply loss_close; auto.
Qed.

Lemma gaussian_rows T : gaussian T -> rows_within T 1.
Proof.
  intros (d & x & bandwidth & H). split; [lra|]. intros z. unfold norm. rewrite H. unfold gaussian_kernel.
  rewrite (sum_ext _ _ (fun _ => 0)), sum_const by (intros; lra). replace (_ / _) with 0 by lra. rewrite exp_0, sqrt_1. lra.
Qed.

Theorem penalised_svm : penalised_svm_statement.
Proof.
  intros T n C kappa Hn HC HT Hy.
  apply (penalised_intro _ _ _ _ hinge_slope _ (C * 1 * kappa)); auto using hinge_has_slope; [unfold svm_gamma; ring|].
  intros zs j w w' _ Hj Hw Hw'.
  apply (removal_distance T C hinge HC hinge_slope) with zs j; auto using hinge_has_slope, hinge_slope_le.
Qed.

Theorem penalised_kernel_svm : penalised_kernel_svm_statement.
Proof. intros T n C Hn HC HT%gaussian_rows. now apply penalised_svm. Qed.

Theorem penalised_huber : penalised_huber_statement.
Proof.
  intros T n C kappa t Hn HC HT Ht.
  apply (penalised_intro _ _ _ _ (huber_slope t) _ (C * t * kappa)); auto using huber_has_slope; [unfold huber_gamma; ring|].
  intros zs j w w' _ Hj Hw Hw'.
  apply (removal_distance T C (huber t) HC (huber_slope t)) with zs j; auto using huber_has_slope, huber_slope_le.
Qed.
