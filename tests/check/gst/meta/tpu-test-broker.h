/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A real mosquitto on loopback, a subscriber to it, and a tpumeta that publishes to it. */

#pragma once

#include "gst/tpu-test-element.h"

typedef struct {
  guint port;      /* for tpumeta */
  GPid pid;        /* 0 while it is not running */
  guint side_port; /* for the subscriber: never encrypted */
  gint sockets[2], log;
  gchar *program, *config;
  struct mosquitto *subscriber;
  GQueue lines;       /* gchar *: what came to the topic */
  GHashTable *states; /* the last message of each other topic */
} TestBroker;

typedef struct {
  gboolean connected;
  guint64 delivered, dropped, queued;
} TestStats;

/* Returns: a socket that is bound to a free @port of loopback */
gint bind_loopback (guint *port);

/* Starts a broker whose listener has the further @config, and subscribes to everything. The
 * subscription outlasts the broker. Where there is no mosquitto, the test is reported as skipped.
 * Returns: (transfer full) (nullable) */
TestBroker *broker_new (const gchar *config);
void broker_free (TestBroker *broker);

void broker_start (TestBroker *broker);
void broker_kill (TestBroker *broker);

/* Returns once it is stopped; SIGCONT lets it go on. */
void broker_freeze (TestBroker *broker);

/* Returns: (transfer full): the next message on the topic "cam" */
gchar *broker_pop_line (TestBroker *broker);

/* Checks that the next lines are these frames. */
void broker_assert_frames (TestBroker *broker, guint start, guint count);

/* Blocks until @state is the last message on @topic. */
void broker_wait_for_state (TestBroker *broker, const gchar *topic, const gchar *state);

/* Returns: (transfer full): what a new subscriber to @topic is given */
gchar *broker_get_retained (TestBroker *broker, const gchar *topic);

/* Returns: (transfer full): a harness around a tpumeta that publishes to "cam" at @port of @start,
 * such as "mqtt://127.0.0.1", and has the further @properties */
GstHarness *publisher_new (const gchar *start, guint port, const gchar *properties);

void send_frames (GstHarness *h, guint count);
void send_eos (GstHarness *h);
TestStats get_stats (GstHarness *h);
void assert_stats (GstHarness *h, guint64 delivered, guint64 dropped, guint64 queued);

/* Blocks until the element is connected, or is not, and has @queued lines. */
void wait_for_stats (GstHarness *h, gboolean connected, guint64 queued);

/* Returns: (transfer full): the text of each warning on the bus so far, one to a line */
gchar *take_warnings (GstHarness *h);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TestBroker, broker_free)
