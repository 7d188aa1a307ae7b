/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kserve-http.h"

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

#define JSON_SIZE_HEADER "Inference-Header-Content-Length"
#define CONNECT_TIMEOUT_MS 3000L
/* Few system calls for a tensor, from a buffer that stays in the cache. */
#define BUFFER_SIZE (256L * 1024)

G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN); /* as the protocol's tensors are */

typedef struct curl_slist Headers;
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Headers, curl_slist_free_all)

struct _TpuKserveHttp {
  CURLM *multi; /* holds the connection, and can be woken */
  CURL *easy;
  gchar cause[CURL_ERROR_SIZE];
  GString *body;

  /* Of the exchange that is under way. */
  TpuKserveExchange *exchange;
  gsize sent;
  gboolean is_reply; /* the body goes to the exchange's reply */
  GError *error;     /* of a callback */
};

static size_t
on_read (char *buffer, size_t size, size_t count, void *user_data)
{
  TpuKserveHttp *self = user_data;
  const TpuKserveExchange *exchange = self->exchange;
  gsize skip = self->sent, filled = 0;

  for (guint i = 0; i <= exchange->n_inputs; i++) {
    const gchar *data = i == 0 ? exchange->json->str : exchange->run->inputs[i - 1].data;
    gsize length = i == 0 ? exchange->json->len : exchange->run->inputs[i - 1].size;
    gsize start = MIN (skip, length), taken = MIN (length - start, size * count - filled);

    if (taken > 0)
      memcpy (buffer + filled, data + start, taken);
    filled += taken;
    skip -= start;
  }
  self->sent += filled;
  return filled;
}

/* A request is sent again when a kept connection turns out to have been closed. */
static int
on_seek (void *user_data, curl_off_t offset, int origin)
{
  ((TpuKserveHttp *) user_data)->sent = offset;
  return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static guint
get_status (const TpuKserveHttp *self)
{
  glong status = 0;

  curl_easy_getinfo (self->easy, CURLINFO_RESPONSE_CODE, &status);
  return status;
}

static gboolean
begin_reply (TpuKserveHttp *self)
{
  struct curl_header *header;
  curl_off_t body_size = -1;
  gboolean has_header =
      curl_easy_header (self->easy, JSON_SIZE_HEADER, 0, CURLH_HEADER, -1, &header) == CURLHE_OK;

  curl_easy_getinfo (self->easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &body_size);
  self->is_reply = TRUE;
  return tpu_kserve_reply_begin (self->exchange->reply, self->exchange->run,
                                 has_header ? header->value : NULL, body_size, &self->error);
}

static size_t
on_write (char *data, size_t size, size_t count, void *user_data)
{
  TpuKserveHttp *self = user_data;

  size *= count;
  if (!self->is_reply && self->exchange->reply && get_status (self) == 200 && !begin_reply (self))
    return CURL_WRITEFUNC_ERROR;
  if (self->is_reply)
    return tpu_kserve_reply_feed (self->exchange->reply, data, size, &self->error)
               ? size
               : CURL_WRITEFUNC_ERROR;

  if (size > TPU_KSERVE_MAX_JSON - self->body->len) {
    g_set_error (&self->error, TPU_ERROR, TPU_ERROR_FAILED,
                 "Its answer, with HTTP status %u, is oversized: it is over the limit of 1 MiB. "
                 "Check that this is the HTTP port of an inference server.",
                 get_status (self));
    return CURL_WRITEFUNC_ERROR;
  }
  g_string_append_len (self->body, data, size);
  return size;
}

static gpointer
start_library (gpointer data)
{
  return GINT_TO_POINTER (curl_global_init (CURL_GLOBAL_DEFAULT) == CURLE_OK);
}

TpuKserveHttp *
tpu_kserve_http_new (const gchar *ca_file, GError **error)
{
  static GOnce once = G_ONCE_INIT;
  TpuKserveHttp *self = g_new0 (TpuKserveHttp, 1);
  CURL *easy;

  self->body = g_string_new (NULL);
  /* Short of descriptors, libcurl makes a handle that cannot be woken, and does not say so. */
  if (!g_once (&once, start_library, NULL) || !(self->multi = curl_multi_init ()) ||
      curl_multi_wakeup (self->multi) != CURLM_OK || !(easy = self->easy = curl_easy_init ()) ||
      (ca_file && curl_easy_setopt (easy, CURLOPT_CAINFO, ca_file) != CURLE_OK)) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_BACKEND,
                         "libcurl does not start. Check the limit on open files, and that libcurl "
                         "is built with TLS.");
    tpu_kserve_http_free (self);
    return NULL;
  }
  if (ca_file)
    curl_easy_setopt (easy, CURLOPT_CAPATH, NULL);
  curl_easy_setopt (easy, CURLOPT_PROXY, "");
  curl_easy_setopt (easy, CURLOPT_NOSIGNAL, 1L);
  /* A name that is being looked up is not waited for. */
  curl_easy_setopt (easy, CURLOPT_QUICK_EXIT, 1L);
  /* A server that comes back may have another address. */
  curl_easy_setopt (easy, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
  curl_easy_setopt (easy, CURLOPT_HTTP_VERSION, (glong) CURL_HTTP_VERSION_1_1);
  curl_easy_setopt (easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt (easy, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
  curl_easy_setopt (easy, CURLOPT_BUFFERSIZE, BUFFER_SIZE);
  curl_easy_setopt (easy, CURLOPT_UPLOAD_BUFFERSIZE, BUFFER_SIZE);
  curl_easy_setopt (easy, CURLOPT_USERAGENT, PACKAGE "/" PACKAGE_VERSION);
  curl_easy_setopt (easy, CURLOPT_ERRORBUFFER, self->cause);
  curl_easy_setopt (easy, CURLOPT_READFUNCTION, on_read);
  curl_easy_setopt (easy, CURLOPT_READDATA, self);
  curl_easy_setopt (easy, CURLOPT_SEEKFUNCTION, on_seek);
  curl_easy_setopt (easy, CURLOPT_SEEKDATA, self);
  curl_easy_setopt (easy, CURLOPT_WRITEFUNCTION, on_write);
  curl_easy_setopt (easy, CURLOPT_WRITEDATA, self);
  return self;
}

void
tpu_kserve_http_free (TpuKserveHttp *self)
{
  g_clear_pointer (&self->easy, curl_easy_cleanup);
  g_clear_pointer (&self->multi, curl_multi_cleanup);
  g_string_free (self->body, TRUE);
  g_free (self);
}

/* Returns: (transfer full): the headers, which must last for the transfer */
static Headers *
prepare (TpuKserveHttp *self, const TpuKserveExchange *exchange)
{
  Headers *headers = NULL;

  if (exchange->token) {
    g_autofree gchar *line = g_strconcat ("Authorization: Bearer ", exchange->token, NULL);

    headers = curl_slist_append (headers, line);
  }
  if (exchange->run) {
    g_autofree gchar *line = g_strdup_printf (JSON_SIZE_HEADER ": %zu", exchange->json->len);
    curl_off_t size = exchange->json->len;

    for (guint i = 0; i < exchange->n_inputs; i++)
      size += exchange->run->inputs[i].size;
    headers = curl_slist_append (headers, line);
    headers = curl_slist_append (headers, "Content-Type: application/octet-stream");
    /* Asking leave to send would cost a round trip. */
    headers = curl_slist_append (headers, "Expect:");
    curl_easy_setopt (self->easy, CURLOPT_POSTFIELDSIZE_LARGE, size);
  }
  curl_easy_setopt (self->easy, exchange->run ? CURLOPT_POST : CURLOPT_HTTPGET, 1L);
  curl_easy_setopt (self->easy, CURLOPT_URL, exchange->url);
  curl_easy_setopt (self->easy, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt (self->easy, CURLOPT_TIMEOUT_MS, (glong) exchange->timeout_ms);
  return headers;
}

static CURLcode
transfer (TpuKserveHttp *self)
{
  CURLMcode state = curl_multi_add_handle (self->multi, self->easy);
  CURLcode result = CURLE_OUT_OF_MEMORY;
  gint count;

  while (state == CURLM_OK) {
    const CURLMsg *message;

    if (self->exchange->is_cancelled (self->exchange->user_data)) {
      result = CURLE_ABORTED_BY_CALLBACK;
      break;
    }
    state = curl_multi_perform (self->multi, &count);
    if ((message = curl_multi_info_read (self->multi, &count))) {
      result = message->data.result;
      break;
    }
    if (state == CURLM_OK)
      state = curl_multi_poll (self->multi, NULL, 0, self->exchange->timeout_ms, NULL);
  }
  curl_multi_remove_handle (self->multi, self->easy);
  return result;
}

static void
explain_result (const TpuKserveHttp *self, CURLcode result, GError **error)
{
  const gchar *cause = *self->cause ? self->cause : curl_easy_strerror (result);
  const gchar *what = "The connection failed";
  const gchar *cure = "Check the server's log, that this is its HTTP port and not gRPC's, and "
                      "whether it needs kserves://.";
  TpuError code = TPU_ERROR_UNAVAILABLE;
  glong number = 0;

  switch (result) {
    case CURLE_ABORTED_BY_CALLBACK:
      g_set_error_literal (error, TPU_ERROR, TPU_ERROR_CANCELLED, "The request was cancelled.");
      return;
    case CURLE_COULDNT_CONNECT:
      curl_easy_getinfo (self->easy, CURLINFO_OS_ERRNO, &number);
      cause = number ? g_strerror (number) : cause;
      G_GNUC_FALLTHROUGH;
    case CURLE_COULDNT_RESOLVE_HOST:
      what = "It cannot be reached";
      cure = "Start the server, or correct its host and port in model=.";
      break;
    case CURLE_OPERATION_TIMEDOUT:
      what = "It does not answer in time";
      cure = self->exchange->run ? "Check the server, or allow more with options=timeout=SECONDS."
                                 : "Check the server and the network.";
      break;
    case CURLE_PARTIAL_FILE:
      what = "Its reply is short";
      cure = "Check the server's log.";
      break;
    case CURLE_SSL_CONNECT_ERROR:
      what = "TLS does not start";
      cure = "If the server is not encrypted, write its address with kserve://.";
      break;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      code = TPU_ERROR_SETTINGS;
      what = "Its certificate cannot be verified";
      cure = "Use the name that is in the certificate, and give its authority's PEM file with "
             "options=ca-file=FILE.";
      break;
    default:
      break;
  }
  g_set_error (error, TPU_ERROR, code, "%s: %s. %s", what, cause, cure);
}

static void
explain_status (TpuKserveHttp *self, guint status, GError **error)
{
  g_autoptr (JsonNode) root = tpu_kserve_http_get_json (self);
  const gchar *words = tpu_tree_string (tpu_tree_get (root, "error"));
  const gchar *what = "It failed", *cure = "Check the server's log.";
  TpuError code = TPU_ERROR_FAILED;

  if (status == 401 || status == 403) {
    code = TPU_ERROR_SETTINGS;
    what = self->exchange->token ? "It refuses the token" : "It asks for a token";
    cure = "Give a valid one with options=token-file=FILE.";
  } else if (status / 100 == 3) {
    code = TPU_ERROR_SETTINGS;
    what = "It answers with a redirect";
    cure = "None is followed: put the final address in model=.";
  } else if (status == 413) {
    what = "It refuses a request of this size";
    cure = "Raise the limit on request bodies there and on any gateway, or lower batch-size.";
  } else if (status == 501) {
    code = TPU_ERROR_SETTINGS;
    what = "It does not implement this request";
    cure = "If the address ends in /versions/VERSION, leave that out.";
  } else if (self->exchange->run && (status == 429 || (status == 503 && strstr (words, "queue")))) {
    /* Triton's words for it are "Exceeds maximum queue size". */
    self->exchange->is_queue_full = TRUE;
    code = TPU_ERROR_UNAVAILABLE;
    what = "It has no room for the request";
    cure = "Send fewer, with interval= or instances=, or raise its limit.";
  } else if (status == 429 || (status >= 502 && status <= 504) ||
             (!self->exchange->run && status / 100 == 5)) {
    code = TPU_ERROR_UNAVAILABLE;
    what = "It is unavailable";
  } else if (!self->exchange->run && (status == 400 || status == 404)) {
    code = TPU_ERROR_NOT_FOUND;
    what = "The model is unknown there";
    cure = "Check its name and version against the server's model repository.";
  }
  g_set_error (error, TPU_ERROR, code, "%s (HTTP %u%s%s). %s", what, status, *words ? ": " : "",
               words, cure);
}

gboolean
tpu_kserve_http_exchange (TpuKserveHttp *self, TpuKserveExchange *exchange, GError **error)
{
  G_GNUC_UNUSED g_autoptr (Headers) headers = prepare (self, exchange);
  gint64 start = g_get_monotonic_time ();
  CURLcode result;

  self->exchange = exchange;
  exchange->is_queue_full = FALSE;
  self->sent = 0;
  self->is_reply = FALSE;
  self->cause[0] = '\0';
  g_string_truncate (self->body, 0);
  result = transfer (self);
  exchange->duration = g_get_monotonic_time () - start;
  exchange->status = result == CURLE_OK || self->error ? get_status (self) : 0;

  /* An empty body is a reply too. */
  if (exchange->status == 200 && exchange->reply && !self->is_reply)
    begin_reply (self);
  if (self->error)
    g_propagate_error (error, g_steal_pointer (&self->error));
  else if (result != CURLE_OK)
    explain_result (self, result, error);
  else if (exchange->status != 200)
    explain_status (self, exchange->status, error);
  else
    return !exchange->reply || tpu_kserve_reply_end (exchange->reply, error);
  return FALSE;
}

JsonNode *
tpu_kserve_http_get_json (TpuKserveHttp *self)
{
  return tpu_kserve_json_parse (self->body->str, self->body->len);
}

void
tpu_kserve_http_wake (TpuKserveHttp *self)
{
  curl_multi_wakeup (self->multi);
}
