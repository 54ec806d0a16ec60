/* Every interleaving of the stock controller, nsctl, apiservers whose caches lag, and a user who
 * gives one name life after life, while the fence is installed and removed. docs/fence.md states the
 * assumptions. `check`, beside this file, runs it whole and then without each clause in turn. */

/* The clauses of the policy. test/beside/fence_test.cc ties each to the CEL that ships. */
#define STOCK_USER 1
#define MARK 2
#define UID_PASSES 3
#define TERMINATING 4
#define AGE 5
#define AGE_OPENS 6
#define MARK_STAYS_SHUT 7
#define ORDER 8
#define PODS_PASS 9
#define FAMILIAR_PASS 10
#define DELETED_PASS 11
#define ORDER_OPENS 12
#define ANY_FAILURE_OPENS 13
#define NOT_FOR_PODS 14
/* The clauses of nsctl's conduct. */
#define PROOF_AFTER_HOLD 15
#define LEAVES_OPENED 16
#define AWAITS_SPREAD 17
#define RETIRES_FIRST 18
#define AWAITS_PASSES 19
/* The clause to take out, from the environment; 0 for none. */
hidden byte without;
#define WITH(clause) (without != clause)

/* The most passes that stock needs when it is alone. */
#define MOST_PASSES 6

/* The objects of the present life. POLICY stands for all that can confine a pod, and SECRET for
 * the familiar types that cannot. */
#define POD 1
#define LATE_POD 2
#define POLICY 4
#define LATE_POLICY 8
#define SECRET 16
#define PODS (POD | LATE_POD)
#define POLICIES (POLICY | LATE_POLICY)
#define LATE (LATE_POD | LATE_POLICY)
byte objects;
/* Those with a deletionTimestamp. */
byte deleted;
/* What keeps POLICY from going, until someone mends it. */
mtype = { no_obstacle, finalizer, dead_webhook };
mtype obstacle = no_obstacle;

/* A version of the Namespace: ACTIVE, or what its NamespaceDeletionContentFailure says. */
#define NO_FAILURE 0
#define FAILURE 1
#define OF_PODS 2
#define OF_AGE 4
#define ACTIVE 6
#define ABSENT 8
byte version = ABSENT;
#define TERMINATES(v) (v != ACTIVE && v != ABSENT)
/* The versions that some apiserver's cache may hold, of this life and of the last. */
byte views;
byte old_views;
#define OPENED_VIEWS ((1 << (FAILURE | OF_AGE)) | (1 << (FAILURE | OF_PODS | OF_AGE)))

mtype = { absent, spreading, enforced, retiring, leaving };
mtype fence = absent;
#define SOME_ENFORCE (fence != absent)
#define ALL_ENFORCE (fence == enforced || fence == retiring)

/* The stock controller's one pass over this name. */
mtype = { idle, at_pods, at_rest, at_status };
mtype stock = idle;
/* Who freed the name since the pass read it. */
mtype = { nobody, nsctl, user };
mtype freed_by = nobody;
byte types_done;
byte failure;
bool found_leftovers, was_refused;
/* Stock has begun a pass in this life, so its hold is over. */
bool stock_began;

bool held, proved, trusts, saw_opened;
/* The type of nsctl's deletecollection that is on its way. */
byte in_flight;

/* A create landed after a hold. Not even stock alone keeps the order or the proof then. */
bool overran_hold;
/* The fence came or went in a pass that it refused a pod. */
bool split_pass;

bool alone;
byte passes;

/* Scratch values of one step. */
byte object, view, refusal;
bool view_is_old;

#define ALLOWED 0
#define FOR_AGE 1
#define FOR_OTHER 2
#define IS_YOUNG (view_is_old || (object & LATE))
#define AGE_IS_OPEN(marked) (WITH(AGE_OPENS) && (view & OF_AGE) && !(marked && WITH(MARK_STAYS_SHUT)))
#define MAY_CONFINE (((object & POLICIES) && !((object & deleted) && WITH(DELETED_PASS))) || \
                     ((object & PODS) && !WITH(PODS_PASS)) || ((object & SECRET) && !WITH(FAMILIAR_PASS)))
#define ORDER_IS_OPEN (WITH(ORDER_OPENS) && (view & FAILURE) && !((view & OF_PODS) && WITH(NOT_FOR_PODS)))

/* The promises. A counterexample names the one that it breaks. */
hidden byte nothing_goes_in_a_live_namespace, what_confines_a_pod_outlives_it,
    nothing_is_finalized_with_content, stock_alone_finishes, a_stuck_namespace_comes_to_rest,
    familiar_types_cost_no_pass, a_delete_by_uid_is_never_refused;
#define check(promise, holds) d_step { promise = (holds); assert(promise) }

inline store(next) {
  /* The policy cannot tell these two apart, which halves the states. */
  version = (next == (FAILURE | OF_PODS) && WITH(NOT_FOR_PODS) -> NO_FAILURE : next);
  views = views | (1 << version);
  saw_opened = saw_opened || (version != ACTIVE && (version & OF_AGE))
}

inline pick_object(among) {
  if
  :: (among & POD) -> object = POD
  :: (among & LATE_POD) -> object = LATE_POD
  :: (among & POLICY) -> object = POLICY
  :: (among & LATE_POLICY) -> object = LATE_POLICY
  :: (among & SECRET) -> object = SECRET
  fi
}

inline pick_version(among) {
  if
  :: (among & 1) -> view = NO_FAILURE
  :: (among & 2) -> view = FAILURE
  :: (among & 8) -> view = FAILURE | OF_PODS
  :: (among & 32) -> view = FAILURE | OF_AGE
  :: (among & 64) -> view = ACTIVE
  :: (among & 128) -> view = FAILURE | OF_PODS | OF_AGE
  fi
}

/* The policy's three validations, on any one apiserver. */
inline admit(is_judged, marked) {
  if
  :: !(is_judged) || !ALL_ENFORCE -> refusal = ALLOWED
  :: is_judged && SOME_ENFORCE ->
    if
    :: pick_version(views)
    :: pick_version(old_views); view_is_old = true
    fi;
    if
    :: view == ACTIVE -> refusal = (WITH(TERMINATING) -> FOR_OTHER : ALLOWED)
    :: else ->
      if
      :: WITH(AGE) && IS_YOUNG && !AGE_IS_OPEN(marked) -> refusal = FOR_AGE
      :: else -> refusal = (WITH(ORDER) && MAY_CONFINE && !ORDER_IS_OPEN -> FOR_OTHER : ALLOWED)
      fi
    fi
  fi
}

inline erase(is_promised) {
  check(nothing_goes_in_a_live_namespace, !(is_promised) || version != ACTIVE);
  check(what_confines_a_pod_outlives_it, !(is_promised) || overran_hold || split_pass ||
      !(object & POLICIES & ~deleted) || !(objects & PODS));
  if
  :: (object & PODS) || (object == POLICY && obstacle == finalizer) -> deleted = deleted | object
  :: else -> objects = objects & ~object
  fi
}

inline end_step() {
  object = 0; view = 0; refusal = 0; view_is_old = false
}

inline free_name(by) {
  freed_by = (stock != idle && freed_by == nobody -> by : freed_by);
  /* To the next life, all versions that do not open the age clause look alike. */
  old_views = views & (OPENED_VIEWS | 1); views = 0;
  version = ABSENT; objects = 0; deleted = 0; obstacle = no_obstacle;
  held = false; proved = false; saw_opened = false; stock_began = false; overran_hold = false
}

inline finalize(by) {
  check(nothing_is_finalized_with_content, objects == 0 || overran_hold);
  free_name(by)
}

#define HAS_WORK(type) (!(types_done & type) && (objects & type))
#define HAS_NONE(type) (!(types_done & type) && !(objects & type))

/* One object of a deletecollection, which ends at its first error. */
inline stock_deletes(type) {
  pick_object(objects & type);
  admit(WITH(STOCK_USER), false);
  check(familiar_types_cost_no_pass, refusal == ALLOWED || object != SECRET || freed_by != nobody ||
      view == ACTIVE || view_is_old);
  if
  :: refusal != ALLOWED ->
    failure = failure | FAILURE | (type == PODS -> OF_PODS : 0) | (refusal == FOR_AGE -> OF_AGE : 0);
    was_refused = alone;
    split_pass = split_pass || (type == PODS && !ALL_ENFORCE);
    types_done = types_done | type
  :: refusal == ALLOWED && object == POLICY && obstacle == dead_webhook ->
    failure = failure | (WITH(ANY_FAILURE_OPENS) -> FAILURE : 0);
    found_leftovers = true;
    types_done = types_done | type
  :: else ->
    /* Under a forced finalize, stock alone does the same harm. */
    erase(freed_by != user);
    if
    :: objects & type & ~deleted -> skip
    :: else -> types_done = types_done | type; found_leftovers = found_leftovers || (objects & type)
    fi
  fi;
  end_step()
}

active proctype cluster() {
  c_code { without = atoi(getenv("WITHOUT")); };
end:
  do
  /* The stock controller. A failed delete of pods counts as no pods left. */
  :: atomic { stock == idle && TERMINATES(version) ->
       stock = at_pods; stock_began = true;
       if
       :: alone ->
         views = 1 << version; old_views = 0; passes++;
         objects = objects & ~(deleted & PODS); deleted = deleted & ~PODS;
         check(stock_alone_finishes, passes <= MOST_PASSES || obstacle != no_obstacle)
       :: else
       fi }
  :: atomic { stock == at_pods && HAS_WORK(PODS) -> stock_deletes(PODS) }
  :: atomic { stock == at_pods && HAS_NONE(PODS) -> types_done = PODS }
  :: atomic { stock == at_pods && (types_done & PODS) ->
       stock = (found_leftovers -> at_status : at_rest);
       /* Pods that outstay their grace period are an error. */
       if :: found_leftovers -> failure = FAILURE | OF_PODS :: skip fi }
  :: atomic { stock == at_rest && HAS_WORK(POLICIES) -> stock_deletes(POLICIES) }
  :: atomic { stock == at_rest && HAS_NONE(POLICIES) -> types_done = types_done | POLICIES }
  :: atomic { stock == at_rest && HAS_WORK(SECRET) -> stock_deletes(SECRET) }
  :: atomic { stock == at_rest && HAS_NONE(SECRET) -> types_done = types_done | SECRET }
  :: atomic { stock == at_rest && types_done == (PODS | POLICIES | SECRET) -> stock = at_status }
  :: atomic { stock == at_status ->
       stock = idle;
       check(a_stuck_namespace_comes_to_rest, passes < MOST_PASSES || !was_refused || (objects & LATE));
       /* Both writes name the UID that the pass read. */
       if
       :: freed_by == nobody ->
         /* A conflict loses the first. */
         if :: store(failure) :: !alone fi;
         if :: !failure && !found_leftovers -> finalize(nobody) :: else fi
       :: else
       fi;
       freed_by = nobody; types_done = 0; failure = 0;
       found_leftovers = false; was_refused = false; split_pass = false;
       if :: passes > MOST_PASSES -> break :: else fi }

  /* nsctl. */
  :: atomic { !alone && TERMINATES(version) && !held ->
       held = true; views = views & ~(1 << ACTIVE) }
  :: atomic { !alone && !trusts &&
       (fence == enforced || (fence == spreading && !WITH(AWAITS_SPREAD))) -> trusts = true }
  :: atomic { !alone && trusts && fence != enforced -> trusts = false }
  :: atomic { !alone && held && trusts && !saw_opened && !in_flight && objects ->
       if
       :: objects & PODS -> in_flight = PODS
       :: !(objects & PODS) && (objects & POLICIES) -> in_flight = POLICIES
       :: !(objects & PODS) && (objects & SECRET) -> in_flight = SECRET
       fi }
  :: atomic { !alone && (objects & in_flight) ->
       pick_object(objects & in_flight);
       admit(WITH(MARK), true);
       if
       :: refusal == ALLOWED && !(object == POLICY && obstacle == dead_webhook) -> erase(true)
       :: else -> in_flight = 0
       fi;
       end_step() }
  :: atomic { !alone && in_flight -> in_flight = 0 }
  :: atomic { !alone && held && objects ->
       if :: objects & PODS -> pick_object(objects & PODS) :: else -> pick_object(objects) fi;
       admit(!WITH(UID_PASSES), false);
       check(a_delete_by_uid_is_never_refused, refusal == ALLOWED);
       if :: !(object == POLICY && obstacle == dead_webhook) -> erase(true) :: else fi;
       end_step() }
  :: atomic { !alone && held ->
       if
       :: store(NO_FAILURE)
       :: objects & PODS -> store(FAILURE | OF_PODS)
       :: objects && !(objects & PODS) -> store(FAILURE)
       fi }
  :: atomic { !alone && TERMINATES(version) && !objects && (held || !WITH(PROOF_AFTER_HOLD)) ->
       proved = true }
  :: atomic { !alone && proved && held && trusts && !in_flight && !(saw_opened && WITH(LEAVES_OPENED)) ->
       finalize(nsctl) }

  /* The user, the kubelet and the caches. */
  :: atomic { !alone && version == ABSENT ->
       store(ACTIVE);
       objects = POD | POLICY | SECRET;
       if :: skip :: obstacle = finalizer :: obstacle = dead_webhook fi }
  :: atomic { !alone && version == ACTIVE -> old_views = 0; store(NO_FAILURE) }
  :: atomic { !alone && TERMINATES(version) && !(objects & LATE) ->
       if
       :: objects = objects | LATE_POD
       :: objects = objects | LATE_POLICY
       :: objects = objects | LATE_POD | LATE_POLICY
       fi;
       overran_hold = overran_hold || held || stock_began }
  :: atomic { !alone && TERMINATES(version) ->
       views = (held -> views : 0); free_name(user) }
  :: atomic { !alone && (deleted & PODS) ->
       pick_object(deleted & PODS);
       objects = objects & ~object; deleted = deleted & ~object; end_step() }
  :: atomic { !alone && obstacle != no_obstacle ->
       obstacle = no_obstacle; objects = objects & ~(deleted & POLICY); deleted = deleted & ~POLICY }

  /* The administrator. */
  :: atomic { !alone && fence == absent -> fence = spreading }
  :: atomic { !alone && fence == spreading -> fence = enforced }
  :: atomic { !alone && fence == enforced -> fence = retiring }
  :: atomic { !alone && fence == retiring && (!trusts || !WITH(RETIRES_FIRST)) &&
       ((freed_by != nsctl && !in_flight) || !WITH(AWAITS_PASSES)) ->
       fence = leaving; split_pass = (failure & OF_PODS) != 0 }
  :: atomic { !alone && fence == leaving -> fence = absent }

  /* From any state, all but stock and the kubelet may stop for good. */
  :: atomic { !alone && TERMINATES(version) && fence == enforced && stock == idle ->
       alone = true; in_flight = 0; held = false; proved = false; trusts = false;
       views = 0; saw_opened = false; overran_hold = true }
  od
}
