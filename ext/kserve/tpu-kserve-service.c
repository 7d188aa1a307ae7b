/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kserve-service.h"

#include "tpu-kserve-address.h"
#include "tpu-kserve-question.h"

#include <gio/gio.h>
#include <string.h>

/* How long a server rests before it is asked again; it doubles until a run works. */
#define FIRST_REST (50 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_REST G_TIME_SPAN_SECOND

/* A server may say that it is ready, and hang on every run. From its second failure in a row it is
 * not asked for a multiple of the time that it wasted. */
#define BAN_FACTOR 10
#define LONGEST_BAN G_TIME_SPAN_MINUTE

#define MAX_MESSAGE 1000

typedef enum {
  STATE_UNKNOWN, /* its first answer is awaited */
  STATE_READY,
  STATE_DOUBTED, /* it answered a run, but badly */
  STATE_DOWN,
} State;

struct _TpuKserveServer {
  TpuService *service;
  const gchar *name;
  gchar *origin, *infer_url;
  TpuKserveOptions options;
  TpuKserveHttp *http; /* the watcher's */
  GThread *watcher;

  /* Under the service's lock. */
  State state;
  GError *problem;  /* set while it is doubted or down */
  gboolean differs; /* the problem is that it has other layers */
  gchar *token;
  guint priority_levels;
  GTimeSpan rest;
  gboolean has_failed; /* in the last run that ended */
  gint64 banned_until;
};

struct _TpuService {
  TpuKserveAddress *address;
  TpuKserveServer *servers;
  guint n_servers;
  gint is_closing; /* atomic; set under the lock */

  GMutex lock; /* never held across anything that waits */
  GCond changed;
  TpuKserveMetadata *metadata; /* of the first server that was ready; set once */
  guint batch_limit;
  gboolean was_attached;
};

/* A server's words may be long, hold a terminal's controls, or repeat the token or the query.
 * Returns: (transfer full) */
static GError *
make_problem (const TpuKserveServer *server, gint code, const gchar *cause, const gchar *token)
{
  g_autoptr (GString) text = g_string_new (cause);
  const gchar *query = server->service->address->query;
  g_autofree gchar *escaped = query ? g_uri_escape_string (query, NULL, FALSE) : NULL;
  g_autofree gchar *whole = NULL, *valid = NULL;

  if (token)
    g_string_replace (text, token, "[token]", MAX_MESSAGE);
  if (query) {
    g_string_replace (text, query, "***", MAX_MESSAGE);
    g_string_replace (text, escaped, "***", MAX_MESSAGE);
  }
  if (text->len > MAX_MESSAGE)
    g_string_append (g_string_truncate (text, MAX_MESSAGE), "...");
  whole = g_strdup_printf ("Cannot run '%s' on the server %s. %s", server->service->address->name,
                           server->name, text->str);
  valid = g_utf8_make_valid (whole, -1);
  for (gchar *at = valid; *at; at++) {
    if (g_ascii_iscntrl (*at))
      *at = ' ';
  }
  return g_error_new_literal (TPU_ERROR, code, valid);
}

/* With the lock held. Takes @problem. */
static void
set_state (TpuKserveServer *server, State state, GError *problem)
{
  g_clear_error (&server->problem);
  server->problem = problem;
  server->state = state;
  g_cond_broadcast (&server->service->changed);
}

/* With the lock held. Takes *@metadata if it is the first. */
static gboolean
accept_metadata (TpuKserveServer *server, TpuKserveMetadata **metadata, GError **error)
{
  TpuService *service = server->service;
  guint limit = (*metadata)->batch_limit;

  if (service->metadata && !tpu_kserve_metadata_equal (service->metadata, *metadata)) {
    g_autofree gchar *got = tpu_kserve_metadata_to_string (*metadata);
    g_autofree gchar *want = tpu_kserve_metadata_to_string (service->metadata);

    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "It has another model by that name: serve the same one everywhere, and set "
                 "model= again to change over. This one is from %s, not from %s.",
                 got, want);
    server->differs = TRUE;
    return FALSE;
  }
  if (limit > 0 && (service->batch_limit == 0 || limit < service->batch_limit))
    service->batch_limit = limit;
  server->priority_levels = (*metadata)->priority_levels;
  if (!service->metadata)
    service->metadata = g_steal_pointer (metadata);
  return TRUE;
}

gchar *
tpu_kserve_server_renew_token (TpuKserveServer *server)
{
  gchar *token =
      server->options.token_file ? tpu_kserve_options_read_token (&server->options, NULL) : NULL;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&server->service->lock);

  if (token) {
    g_free (server->token);
    server->token = token;
  }
  return g_strdup (server->token);
}

/* Without the lock. */
static void
ask (TpuKserveServer *server)
{
  TpuService *service = server->service;
  g_autofree gchar *token = tpu_kserve_server_renew_token (server);
  const TpuKserveQuestion question = { server->origin, service->address->path, token,
                                       server->options.assumes_binary, &service->is_closing };
  g_autoptr (GError) cause = NULL;
  g_autoptr (TpuKserveMetadata) metadata =
      tpu_kserve_question_ask (&question, server->http, &cause);
  g_autofree gchar *news = NULL;

  g_mutex_lock (&service->lock);
  server->differs = FALSE;
  if (metadata && accept_metadata (server, &metadata, &cause)) {
    if (server->problem)
      news = g_strdup_printf ("The server %s is ready.", server->name);
    set_state (server, STATE_READY, NULL);
  } else {
    GError *problem = make_problem (server, cause->code, cause->message, token);

    if (problem->code != TPU_ERROR_CANCELLED &&
        (server->state != STATE_DOWN || server->problem->code != problem->code))
      news = g_strdup (problem->message);
    set_state (server, STATE_DOWN, problem);
  }
  g_mutex_unlock (&service->lock);
  if (news)
    g_message ("%s", news);
}

/* Returns: FALSE when the service closes */
static gboolean
wait_for_turn (TpuKserveServer *server)
{
  TpuService *service = server->service;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&service->lock);
  gint64 end;

  while (!service->is_closing && server->state == STATE_READY)
    g_cond_wait (&service->changed, &service->lock);
  end = g_get_monotonic_time () + server->rest;
  server->rest = MIN (2 * server->rest, LONGEST_REST);
  while (!service->is_closing &&
         g_cond_wait_until (&service->changed, &service->lock, MAX (end, server->banned_until)))
    continue;
  return !service->is_closing;
}

static gpointer
watch (gpointer server)
{
  do
    ask (server);
  while (wait_for_turn (server));
  return NULL;
}

static gboolean
check_token_is_private (const TpuKserveServer *server, GError **error)
{
  if (!server->options.token_file || server->service->address->uses_tls ||
      server->options.allows_plain_token || tpu_kserve_address_is_loopback (server->name))
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "The token would travel to %s unencrypted. Write the address with kserves:// or, on "
               "a network that you trust, add allow-plain-token=true to the options.",
               server->name);
  return FALSE;
}

static gboolean
init_server (TpuService *service, guint index, GHashTable *options, GError **error)
{
  const TpuKserveAddress *address = service->address;
  TpuKserveServer *server = &service->servers[index];

  server->service = service;
  server->name = address->servers->pdata[index];
  server->origin = g_strconcat (address->uses_tls ? "https://" : "http://", server->name, NULL);
  server->infer_url = g_strconcat (server->origin, address->path, "/infer", NULL);
  server->rest = FIRST_REST;
  return tpu_kserve_options_read (&server->options, options, address->uses_tls, error) &&
         check_token_is_private (server, error) &&
         (!server->options.token_file ||
          (server->token = tpu_kserve_options_read_token (&server->options, error))) &&
         (server->http = tpu_kserve_http_new (server->options.ca_file, error));
}

TpuService *
tpu_kserve_service_open (const gchar *text, GHashTable *const *options, GError **error)
{
  TpuKserveAddress *address = tpu_kserve_address_parse (text, error);
  TpuService *service;
  gboolean ok = TRUE;

  if (!address)
    return NULL;
  service = g_new0 (TpuService, 1);
  service->address = address;
  service->n_servers = address->servers->len;
  service->servers = g_new0 (TpuKserveServer, service->n_servers);
  g_mutex_init (&service->lock);
  g_cond_init (&service->changed);

  for (guint i = 0; ok && i < service->n_servers; i++)
    ok = init_server (service, i, options[i], error);
  for (guint i = 0; ok && i < service->n_servers; i++) {
    service->servers[i].watcher =
        g_thread_try_new ("tpu-kserve", watch, &service->servers[i], error);
    ok = service->servers[i].watcher != NULL;
  }
  if (!ok)
    g_clear_pointer (&service, tpu_kserve_service_close);
  return service;
}

void
tpu_kserve_service_close (TpuService *service)
{
  g_mutex_lock (&service->lock);
  g_atomic_int_set (&service->is_closing, TRUE);
  g_cond_broadcast (&service->changed);
  g_mutex_unlock (&service->lock);

  for (guint i = 0; i < service->n_servers; i++) {
    TpuKserveServer *server = &service->servers[i];

    if (server->watcher) {
      tpu_kserve_http_wake (server->http);
      g_thread_join (server->watcher);
    }
    g_clear_pointer (&server->http, tpu_kserve_http_free);
    tpu_kserve_options_clear (&server->options);
    g_clear_error (&server->problem);
    g_free (server->token);
    g_free (server->infer_url);
    g_free (server->origin);
  }
  g_clear_pointer (&service->metadata, tpu_kserve_metadata_free);
  tpu_kserve_address_free (service->address);
  g_cond_clear (&service->changed);
  g_mutex_clear (&service->lock);
  g_free (service->servers);
  g_free (service);
}

static void
wake_waiters (GCancellable *cancellable, TpuService *service)
{
  g_mutex_lock (&service->lock);
  g_cond_broadcast (&service->changed);
  g_mutex_unlock (&service->lock);
}

static void
wait_for_answers (TpuService *service, GCancellable *cancellable)
{
  gulong handler =
      cancellable ? g_cancellable_connect (cancellable, G_CALLBACK (wake_waiters), service, NULL)
                  : 0;

  g_mutex_lock (&service->lock);
  for (guint i = 0; i < service->n_servers; i++) {
    while (service->servers[i].state == STATE_UNKNOWN && !g_cancellable_is_cancelled (cancellable))
      g_cond_wait (&service->changed, &service->lock);
  }
  g_mutex_unlock (&service->lock);
  g_cancellable_disconnect (cancellable, handler);
}

static gboolean
judge_answers (TpuService *service, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&service->lock);
  g_autoptr (GString) problems = g_string_new (NULL);
  gint code = TPU_ERROR_UNAVAILABLE;
  gboolean is_any_ready = FALSE;

  for (guint i = 0; i < service->n_servers; i++) {
    const TpuKserveServer *server = &service->servers[i];

    if (server->state == STATE_READY) {
      is_any_ready = TRUE;
      continue;
    }
    /* Nothing tells which of two models was meant. */
    if (server->differs && !service->was_attached) {
      g_propagate_error (error, g_error_copy (server->problem));
      return FALSE;
    }
    g_string_append_printf (problems, "%s%s", problems->len ? " " : "", server->problem->message);
    if (server->state == STATE_DOWN && code == TPU_ERROR_UNAVAILABLE)
      code = server->problem->code;
  }
  if (!is_any_ready)
    g_set_error_literal (error, TPU_ERROR, code, problems->str);
  service->was_attached |= is_any_ready;
  return is_any_ready;
}

gboolean
tpu_kserve_service_attach (TpuService *service, GCancellable *cancellable, GError **error)
{
  wait_for_answers (service, cancellable);
  if (!g_cancellable_is_cancelled (cancellable))
    return judge_answers (service, error);
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_CANCELLED, "The servers were not waited for.");
  return FALSE;
}

/* With the lock held. The code is always TPU_ERROR_UNAVAILABLE, since any problem of a server may
 * pass. */
static void
tell_absence (const TpuKserveServer *server, GError **error)
{
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_UNAVAILABLE,
                       server->problem ? server->problem->message
                                       : "The server has yet to answer.");
}

gboolean
tpu_kserve_service_is_ready (TpuService *service, guint index, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&service->lock);
  const TpuKserveServer *server = &service->servers[index];

  if (server->state != STATE_READY)
    tell_absence (server, error);
  return server->state == STATE_READY;
}

const TpuKserveMetadata *
tpu_kserve_service_get_metadata (TpuService *service)
{
  return service->metadata;
}

guint
tpu_kserve_service_get_batch_limit (TpuService *service)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&service->lock);

  return service->batch_limit;
}

TpuKserveServer *
tpu_kserve_service_get_server (TpuService *service, guint index)
{
  return &service->servers[index];
}

const TpuKserveOptions *
tpu_kserve_server_get_options (TpuKserveServer *server)
{
  return &server->options;
}

const gchar *
tpu_kserve_server_get_infer_url (TpuKserveServer *server)
{
  return server->infer_url;
}

gboolean
tpu_kserve_server_begin_run (TpuKserveServer *server, gchar **token, guint *priority_levels,
                             GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&server->service->lock);

  if (server->state != STATE_READY && server->state != STATE_DOUBTED) {
    tell_absence (server, error);
    return FALSE;
  }
  *token = g_strdup (server->token);
  *priority_levels = server->priority_levels;
  return TRUE;
}

void
tpu_kserve_server_end_run (TpuKserveServer *server, const TpuKserveExchange *exchange,
                           const GError *cause, GError **error)
{
  GError *problem = NULL;
  GTimeSpan ban = 0;
  gboolean is_news;

  /* No failure of a server's is one that should end the pipeline. */
  if (cause)
    problem =
        make_problem (server, cause->code == TPU_ERROR_UNAVAILABLE ? cause->code : TPU_ERROR_FAILED,
                      cause->message, exchange->token);

  /* Each priority has a queue of its own there, so the more urgent ones may well have room. */
  if (problem && exchange->is_queue_full && exchange->run->priority > 0) {
    g_propagate_error (error, problem);
    return;
  }

  g_mutex_lock (&server->service->lock);
  is_news = problem && server->state == STATE_READY;
  if (is_news && server->has_failed) {
    ban = MIN (BAN_FACTOR * exchange->duration, LONGEST_BAN);
    server->banned_until = g_get_monotonic_time () + ban;
  }
  server->has_failed = problem != NULL;
  if (!problem)
    server->rest = FIRST_REST;
  else if (server->state != STATE_DOWN)
    set_state (server, exchange->status ? STATE_DOUBTED : STATE_DOWN, g_error_copy (problem));
  g_mutex_unlock (&server->service->lock);

  if (is_news)
    g_message ("%s", problem->message);
  if (ban > LONGEST_REST)
    g_message ("The server %s keeps failing, and is left out for %u s", server->name,
               (guint) (ban / G_TIME_SPAN_SECOND));
  if (problem)
    g_propagate_error (error, problem);
}
