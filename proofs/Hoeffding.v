(** Hoeffding's lemma for a finite average. *)
From Stabgen Require Export Sums.

Lemma exp_tangent a t : exp a * (1 + (t - a)) <= exp t.
Proof.
  replace (exp t) with (exp a * exp (t - a)) by (rewrite <- exp_plus; f_equal; lra).
  apply Rmult_le_compat_l; [left; apply exp_pos | apply exp_ineq1_le].
Qed.

Lemma exp_convex t x : 0 <= t <= 1 -> exp (t * x) <= 1 - t + t * exp x.
Proof. intros Ht. generalize (exp_tangent (t * x) 0) (exp_tangent (t * x) x). rewrite exp_0. nra. Qed.

(* Two derivatives that vanish at 0, and a second that is never negative. *)
Lemma convex_nonneg (f f' f'' : R -> R) :
  (forall x, derivable_pt_lim f x (f' x)) -> (forall x, derivable_pt_lim f' x (f'' x)) ->
  f 0 = 0 -> f' 0 = 0 -> (forall x, 0 <= f'' x) -> forall x, 0 <= f x.
Proof.
  intros D1 D2 H0 H1 H2 x. destruct (Rtotal_order 0 x) as [Hx|[<-|Hx]]; [|lra|].
  - destruct (MVT_cor2 f f' 0 x) as (a & Ha & Hax); auto.
    destruct (MVT_cor2 f' f'' 0 a) as (b & Hb & _); auto; try lra.
    specialize (H2 b). assert (0 <= f' a) by nra. nra.
  - destruct (MVT_cor2 f f' x 0) as (a & Ha & Hax); auto.
    destruct (MVT_cor2 f' f'' a 0) as (b & Hb & _); auto; try lra.
    specialize (H2 b). assert (f' a <= 0) by nra. nra.
Qed.

Lemma derivative_eq f x a b : derivable_pt_lim f x a -> a = b -> derivable_pt_lim f x b.
Proof. now intros H <-. Qed.

Ltac differentiate :=
  lazymatch goal with
  | |- derivable_pt_lim (fun _ => ?c) _ _ => apply derivable_pt_lim_const
  | |- derivable_pt_lim (fun x => x) _ _ => apply derivable_pt_lim_id
  | |- derivable_pt_lim (fun x => @?f x + @?g x) _ _ => apply (derivable_pt_lim_plus f g); differentiate
  | |- derivable_pt_lim (fun x => @?f x - @?g x) _ _ => apply (derivable_pt_lim_minus f g); differentiate
  | |- derivable_pt_lim (fun x => @?f x * @?g x) _ _ => apply (derivable_pt_lim_mult f g); differentiate
  | |- derivable_pt_lim (fun x => @?f x / @?g x) _ _ =>
      apply (derivable_pt_lim_div f g); [differentiate | differentiate | ]
  | |- derivable_pt_lim (fun x => ln (@?f x)) _ _ =>
      apply (derivable_pt_lim_comp f ln); [differentiate | apply derivable_pt_lim_ln]
  | |- _ => apply derivable_pt_lim_exp
  end.

Lemma hoeffding_coin p x : 0 <= p <= 1 -> 1 - p + p * exp x <= exp (p * x + x ^ 2 / 8).
Proof.
  intros Hp. assert (Hpos : forall y, 0 < 1 - p + p * exp y) by (intros y; generalize (exp_pos y); nra).
  rewrite <- (exp_ln _ (Hpos x)). apply exp_le.
  enough (0 <= p * x + x * x * / 8 - ln (1 - p + p * exp x)) by lra. revert x.
  apply (convex_nonneg _ (fun x => p + x * / 4 - p * exp x / (1 - p + p * exp x))
                         (fun x => (1 / 2 - p * exp x / (1 - p + p * exp x)) ^ 2)).
  - intros x. specialize (Hpos x). eapply derivative_eq; [differentiate; auto | cbv beta; field; lra].
  - intros x. specialize (Hpos x). eapply derivative_eq; [differentiate; lra | unfold Rsqr; field; lra].
  - rewrite exp_0. replace (1 - p + p * 1) with 1 by lra. rewrite ln_1. lra.
  - rewrite exp_0. field. lra.
  - intros x. apply pow2_ge_0.
Qed.

(* By convexity, a coin with the same mean is the worst case. *)
Lemma avg_exp_le_coin k f lam : (0 < k)%nat -> (forall i, (i < k)%nat -> 0 <= f i <= 1) ->
  avg k (fun i => exp (lam * f i)) <= 1 - avg k f + avg k f * exp lam.
Proof.
  intros Hk H. rewrite <- (avg_const k 1 Hk), <- avg_minus, <- avg_scal_r, <- avg_plus.
  apply avg_le; intros i Hi. rewrite Rmult_comm. auto using exp_convex.
Qed.

Lemma hoeffding_unit k f lam : (0 < k)%nat -> (forall i, (i < k)%nat -> 0 <= f i <= 1) ->
  avg k (fun i => exp (lam * f i)) <= exp (lam * avg k f + lam ^ 2 / 8).
Proof.
  intros Hk H. eapply Rle_trans; [now apply avg_exp_le_coin|].
  rewrite (Rmult_comm lam). now apply hoeffding_coin, avg_between.
Qed.

Lemma hoeffding k f rho lam : (0 < k)%nat -> 0 < rho ->
  (forall x y, (x < k)%nat -> (y < k)%nat -> f x - f y <= rho) ->
  avg k (fun i => exp (lam * f i)) <= exp (lam * avg k f + lam ^ 2 * rho ^ 2 / 8).
Proof.
  intros Hk Hrho H. destruct (midrange_spec k f Hk) as (a & b & Ha & _ & _ & Hmin).
  set (u i := (f i - f a) * / rho).
  rewrite (avg_ext _ _ (fun i => exp (lam * f a) * exp (lam * rho * u i))), avg_scal
    by (intros; rewrite <- exp_plus; f_equal; unfold u; field; lra).
  eapply Rle_trans; [apply Rmult_le_compat_l; [left; apply exp_pos | apply hoeffding_unit; auto]|].
  - intros i Hi. assert (u i * rho = f i - f a) by (unfold u; field; lra).
    generalize (Hmin i Hi) (H i a Hi Ha). nra.
  - rewrite <- exp_plus. apply exp_le. unfold u. rewrite avg_scal_r, avg_minus, avg_const by easy.
    right. change (fun i => f i) with f. field. lra.
Qed.
