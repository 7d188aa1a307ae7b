/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The policy, against a simulated device and clock. */

#include "runtime/tpu-policy.h"
#include "support/tpu-test.h"

#define MAX_LANES 8
#define MAX_SLOTS 4
#define SEEDS 20

typedef struct {
  TpuLane lane;
  gint64 cost;
  guint depth; /* how many it keeps outstanding */
  guint pushed, started, finished;
  gint64 served, last_turn, longest_gap;
} Client;

typedef struct {
  Client *client;
  gint64 end, estimate, actual;
} Slot;

typedef struct {
  GRand *rng;
  TpuPolicy policy;
  Client clients[MAX_LANES];
  Slot slots[MAX_SLOTS];
  guint n_clients, n_slots;
  gint64 now;
} Simulation;

static gboolean
any_lane (TpuLane *lane, gpointer user_data)
{
  return TRUE;
}

static void
simulation_init (Simulation *sim, guint seed, guint n_priorities)
{
  *sim = (Simulation){ .rng = g_rand_new_with_seed (seed), .now = 1 };
  sim->n_clients = g_rand_int_range (sim->rng, 2, MAX_LANES + 1);
  sim->n_slots = g_rand_int_range (sim->rng, 1, MAX_SLOTS + 1);
  for (guint i = 0; i < sim->n_clients; i++) {
    Client *client = &sim->clients[i];

    client->cost = g_rand_int_range (sim->rng, 1, 50) * TPU_MILLISECOND;
    client->depth = MAX_SLOTS + g_rand_int_range (sim->rng, 1, 20);
    tpu_policy_add_lane (&sim->policy, &client->lane);
    tpu_policy_set_priority (&sim->policy, &client->lane, i % n_priorities);
  }
}

static void
start_work (Simulation *sim)
{
  for (Slot *slot = sim->slots; slot < sim->slots + sim->n_slots; slot++) {
    Client *client =
        slot->client ? NULL : (Client *) tpu_policy_pick (&sim->policy, sim->now, any_lane, NULL);

    if (!client)
      continue;
    *slot = (Slot){ client, .estimate = client->cost * g_rand_double_range (sim->rng, 0.5, 2),
                    .actual = client->cost * g_rand_double_range (sim->rng, 0.8, 1.2) };
    slot->end = sim->now + slot->actual;
    /* Each item is its number in its lane: this is order, and exactly once. */
    fail_unless_equals_int (
        GPOINTER_TO_UINT (tpu_policy_start (&sim->policy, &client->lane, sim->now, slot->estimate)),
        ++client->started);
    client->longest_gap = MAX (client->longest_gap, sim->now - client->last_turn);
    client->last_turn = sim->now;
  }
}

/* Returns: FALSE if the device has nothing to do */
static gboolean
step (Simulation *sim)
{
  Slot *next = NULL;

  for (Client *client = sim->clients; client < sim->clients + sim->n_clients; client++) {
    while (client->pushed - client->finished < client->depth)
      tpu_policy_push (&sim->policy, &client->lane, GUINT_TO_POINTER (++client->pushed), sim->now);
  }
  start_work (sim);
  for (Slot *slot = sim->slots; slot < sim->slots + sim->n_slots; slot++) {
    if (slot->client && (!next || slot->end < next->end))
      next = slot;
  }
  if (!next)
    return FALSE;
  sim->now = next->end;
  tpu_policy_finish (&next->client->lane, next->estimate, next->actual, NULL);
  next->client->finished++;
  next->client->served += next->actual;
  next->client = NULL;
  return TRUE;
}

static void
run_for (Simulation *sim, gint64 seconds)
{
  for (gint64 end = sim->now + seconds * TPU_SECOND; sim->now < end;)
    fail_unless (step (sim));
}

static void
simulation_finish (Simulation *sim)
{
  for (guint i = 0; i < sim->n_clients; i++)
    sim->clients[i].depth = 0;
  while (step (sim))
    ;
  for (guint i = 0; i < sim->n_clients; i++) {
    fail_unless_equals_int (sim->clients[i].finished, sim->clients[i].pushed);
    tpu_policy_remove_lane (&sim->policy, &sim->clients[i].lane);
  }
  g_rand_free (sim->rng);
}

static void
assert_even_shares (const Simulation *sim, gint64 seconds)
{
  gdouble share = (gdouble) seconds * TPU_SECOND * sim->n_slots / sim->n_clients;

  for (guint i = 0; i < sim->n_clients; i++)
    assert_near (sim->clients[i].served / share, 1, 0.1);
}

GST_START_TEST (test_equals_share_time_evenly_whatever_their_cost_and_depth)
{
  for (guint seed = 0; seed < SEEDS; seed++) {
    Simulation sim;

    simulation_init (&sim, seed, 1);
    run_for (&sim, 10);
    assert_even_shares (&sim, 10);
    simulation_finish (&sim);
  }
}
GST_END_TEST;

GST_START_TEST (test_idle_time_is_not_saved_up)
{
  for (guint seed = 0; seed < SEEDS; seed++) {
    Simulation sim;

    simulation_init (&sim, seed, 1);
    sim.clients[0].depth = 0;
    run_for (&sim, 10);
    sim.clients[0].depth = 10;
    for (guint i = 0; i < sim.n_clients; i++)
      sim.clients[i].served = 0;
    run_for (&sim, 10);
    assert_even_shares (&sim, 10);
    simulation_finish (&sim);
  }
}
GST_END_TEST;

GST_START_TEST (test_urgent_work_dominates_and_nothing_starves)
{
  for (guint seed = 0; seed < SEEDS; seed++) {
    gint64 urgent = 0;
    Simulation sim;

    simulation_init (&sim, seed, 2 + seed % 4);
    run_for (&sim, 20);
    for (guint i = 0; i < sim.n_clients; i++) {
      const Client *client = &sim.clients[i];

      fail_unless (MAX (client->longest_gap, sim.now - client->last_turn) < 2 * TPU_POLICY_PATIENCE,
                   "seed %u: lane %u starved", seed, i);
      if (client->lane.priority == 0)
        urgent += client->served;
      else
        fail_unless (client->started <= 20, "seed %u: lane %u had %u turns", seed, i,
                     client->started);
    }
    fail_unless (urgent > 14 * TPU_SECOND * sim.n_slots, "seed %u", seed);
    simulation_finish (&sim);
  }
}
GST_END_TEST;

GST_START_TEST (test_order_holds_while_priorities_and_load_change)
{
  for (guint seed = 0; seed < SEEDS; seed++) {
    Simulation sim;

    simulation_init (&sim, seed, 3);
    for (guint i = 0; i < 1000; i++) {
      Client *client = &sim.clients[g_rand_int_range (sim.rng, 0, sim.n_clients)];

      client->depth = g_rand_int_range (sim.rng, 0, 5);
      tpu_policy_set_priority (&sim.policy, &client->lane, g_rand_int_range (sim.rng, 0, 3));
      step (&sim);
    }
    simulation_finish (&sim);
  }
}
GST_END_TEST;

#define LONGEST_RUN (12 * TPU_MILLISECOND)

/* Returns: how often in 20 s the one slot changed between the lanes of even and of odd number */
static guint
count_reloads (guint seed, gboolean has_tokens)
{
  guint reloads = 0, last = 0;
  Simulation sim;

  simulation_init (&sim, seed, 1);
  sim.n_slots = 1;
  for (guint i = 0; i < sim.n_clients; i++) {
    sim.clients[i].cost /= 5;
    sim.clients[i].lane.token = has_tokens ? i % 2 + 1 : 0;
  }
  while (sim.now < 20 * TPU_SECOND) {
    gint64 least = G_MAXINT64, most = 0, start = sim.now;

    fail_unless (step (&sim));
    for (guint i = 0; i < sim.n_clients; i++) {
      least = MIN (least, sim.clients[i].served);
      most = MAX (most, sim.clients[i].served);
      if (sim.clients[i].last_turn == start) {
        reloads += i % 2 != last;
        last = i % 2;
      }
    }
    if (most - least > TPU_POLICY_AFFINITY + LONGEST_RUN)
      fail ("seed %u: a lane is %" G_GINT64_FORMAT " ns ahead", seed, most - least);
  }
  assert_even_shares (&sim, 20);
  simulation_finish (&sim);
  return reloads;
}

GST_START_TEST (test_loaded_parameters_are_preferred_within_a_bound)
{
  for (guint seed = 0; seed < SEEDS / 4; seed++)
    fail_unless (4 * count_reloads (seed, TRUE) < count_reloads (seed, FALSE), "seed %u", seed);
}
GST_END_TEST;

GST_START_TEST (test_urgency_beats_loaded_parameters)
{
  TpuPolicy policy = { 0 };
  TpuLane urgent = { .token = 1 }, loaded = { .token = 2 };

  tpu_policy_add_lane (&policy, &urgent);
  tpu_policy_add_lane (&policy, &loaded);
  tpu_policy_set_priority (&policy, &loaded, 1);
  tpu_policy_push (&policy, &loaded, &loaded, 0);
  tpu_policy_push (&policy, &loaded, &loaded, 0);
  tpu_policy_start (&policy, &loaded, 0, 0);
  tpu_policy_push (&policy, &urgent, &urgent, 0);
  fail_unless (tpu_policy_pick (&policy, 0, any_lane, NULL) == &urgent);
  g_queue_clear (&urgent.waiting);
  g_queue_clear (&loaded.waiting);
  g_queue_clear (&policy.lanes);
}
GST_END_TEST;

GST_START_TEST (test_urgent_work_never_gives_way_twice_in_a_row)
{
  TpuPolicy policy = { 0 };
  TpuLane lanes[3] = { 0 };
  const guint expected[] = { 1, 0, 2, 0, 0 };

  for (guint i = 0; i < 3; i++) {
    tpu_policy_add_lane (&policy, &lanes[i]);
    tpu_policy_set_priority (&policy, &lanes[i], i);
    for (guint item = 0; item < 5; item++)
      tpu_policy_push (&policy, &lanes[i], &lanes[i], i);
  }
  for (guint i = 0; i < G_N_ELEMENTS (expected); i++) {
    TpuLane *lane = tpu_policy_pick (&policy, 5 * TPU_SECOND, any_lane, NULL);

    fail_unless_equals_int (lane - lanes, expected[i]);
    tpu_policy_start (&policy, lane, 5 * TPU_SECOND, 0);
  }
  for (guint i = 0; i < 3; i++)
    g_queue_clear (&lanes[i].waiting);
  g_queue_clear (&policy.lanes);
}
GST_END_TEST;

/* Lets @seconds pass, in each of which urgent work has the whole device for @percent of the time.
 */
static void
watch_for (TpuPolicy *policy, gint64 *now, guint seconds, guint percent)
{
  for (guint i = 0; i < seconds * 100; i++, *now += 10 * TPU_MILLISECOND)
    tpu_policy_watch (policy, i % 100 < percent ? 0 : 1, *now);
}

GST_START_TEST (test_a_lane_starves_in_spells_and_only_if_it_has_work)
{
  static const struct {
    guint percent;
    gboolean starves;
  } steps[] = { { 80, FALSE }, { 98, TRUE }, { 80, TRUE }, { 30, FALSE }, { 100, TRUE } };
  TpuPolicy policy = { 0 };
  TpuLane urgent = { 0 }, busy = { .priority = 1 }, idle = { .priority = 1 };
  gint64 now = 100 * TPU_SECOND;

  tpu_policy_add_lane (&policy, &urgent);
  tpu_policy_add_lane (&policy, &busy);
  tpu_policy_add_lane (&policy, &idle);
  fail_unless (tpu_policy_get_served (&policy) == G_MAXUINT);
  tpu_policy_push (&policy, &urgent, &urgent, now);
  tpu_policy_start (&policy, &urgent, now, 0);
  tpu_policy_push (&policy, &busy, &busy, now);
  fail_unless_equals_int (tpu_policy_get_served (&policy), 0);

  for (guint i = 0; i < G_N_ELEMENTS (steps); i++) {
    watch_for (&policy, &now, 2 * TPU_POLICY_WINDOW / TPU_SECOND, steps[i].percent);
    fail_unless_equals_int (busy.is_starving, steps[i].starves);
    fail_if (urgent.is_starving || idle.is_starving);
  }
  tpu_policy_start (&policy, &busy, now, 0);
  fail_unless_equals_int (tpu_policy_get_served (&policy), 1);
  g_queue_clear (&policy.lanes);
}
GST_END_TEST;

GST_START_TEST (test_headroom_follows_the_load_of_other_programs)
{
  static const guint loads[] = { 0, 1, 3, 20, 2, 0 };
  const guint background_cores = 7, runs = 1000;
  TpuHeadroom headroom = { 0 };

  for (guint i = 0; i < G_N_ELEMENTS (loads); i++) {
    guint needed = MIN (loads[i], background_cores), n_short = 0;

    /* The first half of the runs is for it to settle. */
    for (guint run = 0; run < 2 * runs; run++) {
      guint cores = tpu_headroom_get_cores (&headroom);

      tpu_headroom_learn (&headroom, 100, cores < loads[i] ? 50 : 2, cores < background_cores);
      if (run >= runs) {
        fail_unless (cores <= needed);
        n_short += cores < needed;
      }
    }
    fail_unless (n_short < runs / 25, "%u runs were delayed beside %u", n_short, loads[i]);
  }
}
GST_END_TEST;

TEST_SUITE (policy, test_a_lane_starves_in_spells_and_only_if_it_has_work,
            test_headroom_follows_the_load_of_other_programs,
            test_equals_share_time_evenly_whatever_their_cost_and_depth,
            test_idle_time_is_not_saved_up, test_urgent_work_dominates_and_nothing_starves,
            test_order_holds_while_priorities_and_load_change,
            test_loaded_parameters_are_preferred_within_a_bound,
            test_urgency_beats_loaded_parameters, test_urgent_work_never_gives_way_twice_in_a_row);
