/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kserve-address.h"

#include <gio/gio.h>
#include <string.h>

#define PLAIN_SCHEME "kserve://"
#define TLS_SCHEME "kserves://"
#define MAX_LENGTH 16384

static gboolean
starts_with (const gchar *text, const gchar *scheme)
{
  return g_ascii_strncasecmp (text, scheme, strlen (scheme)) == 0;
}

gboolean
tpu_kserve_address_is_loopback (const gchar *server)
{
  gsize bracket = server[0] == '[';
  g_autofree gchar *host =
      g_strndup (server + bracket, strrchr (server, ':') - server - 2 * bracket);
  g_autoptr (GInetAddress) number = g_inet_address_new_from_string (host);

  /* libcurl never looks "localhost" up. */
  return number ? g_inet_address_get_is_loopback (number) : g_str_equal (host, "localhost");
}

static gboolean
is_host (const gchar *host)
{
  gsize length = strlen (host);

  if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
    g_autofree gchar *inner = g_strndup (host + 1, length - 2);

    return strchr (inner, ':') && g_hostname_is_ip_address (inner);
  }
  return length > 0 && strspn (host, G_CSET_a_2_z G_CSET_DIGITS ".-_") == length;
}

/* These two return what is wrong, or NULL. */
static const gchar *
add_server (TpuKserveAddress *address, const gchar *text)
{
  g_autofree gchar *host = g_ascii_strdown (text, -1), *server = NULL;
  gchar *colon = strrchr (host, ':');
  guint64 port = address->uses_tls ? 443 : 80;

  if (colon && !strchr (colon, ']')) {
    *colon = '\0';
    if (!g_ascii_string_to_unsigned (colon + 1, 10, 1, G_MAXUINT16, &port, NULL))
      return "a port is not a number from 1 to 65535";
  }
  if (!is_host (host))
    return "a host is not a name, an IPv4 address or an IPv6 address in brackets";
  server = g_strdup_printf ("%s:%u", host, (guint) port);
  if (!g_ptr_array_find_with_equal_func (address->servers, server, g_str_equal, NULL))
    g_ptr_array_add (address->servers, g_steal_pointer (&server));
  return address->servers->len > TPU_KSERVE_MAX_SERVERS
             ? "it names more than " G_STRINGIFY (TPU_KSERVE_MAX_SERVERS) " servers"
             : NULL;
}

/* A percent sign that starts no escape is itself. Returns: (transfer full) (nullable) */
static gchar *
read_segment (const gchar *segment)
{
  g_autofree gchar *text = g_uri_unescape_string (segment, NULL);

  if (!text)
    text = g_strdup (segment);
  /* Escaped or not, these would lead elsewhere on the server. */
  if (!*text || g_str_equal (text, ".") || g_str_equal (text, "..") ||
      !g_utf8_validate (text, -1, NULL))
    return NULL;
  return g_steal_pointer (&text);
}

static const gchar *
read_path (TpuKserveAddress *address, const gchar *text)
{
  g_auto (GStrv) segments = g_strsplit (text, "/", 0);
  g_autoptr (GString) path = g_string_new ("/v2/models/");
  g_autofree gchar *name = NULL, *version = NULL, *shown = NULL;
  const gchar *mark = strpbrk (text, "?#;");
  guint count = g_strv_length (segments);

  if (count > 1 && !*segments[count - 1])
    count--;
  if (count == 0 || !(name = read_segment (segments[0])))
    return "it names no model";
  if (count > 1 && (count != 3 || !g_str_equal (segments[1], "versions") ||
                    !(version = read_segment (segments[2]))))
    return "only /versions/VERSION may follow the model's name";

  g_string_append_uri_escaped (path, name, NULL, FALSE);
  if (version)
    g_string_append_uri_escaped (g_string_append (path, "/versions/"), version, NULL, FALSE);
  address->path = g_strdup (path->str);

  shown = g_strndup (text, strcspn (text, "/?#;"));
  if (!(address->name = read_segment (shown)))
    address->name = g_strdup ("***");
  address->query = mark ? read_segment (mark + 1) : NULL;
  return NULL;
}

static const gchar *
read_address (TpuKserveAddress *address, gchar *text)
{
  gchar *hosts = text + strlen (address->uses_tls ? TLS_SCHEME : PLAIN_SCHEME);
  gchar *slash = strchr (hosts, '/');
  g_auto (GStrv) servers = NULL;
  const gchar *fault;

  if (slash)
    *slash = '\0';
  if (strchr (hosts, '@'))
    return "it has a user or a password, and a secret belongs in options=token-file=FILE";
  servers = g_strsplit_set (hosts, ",; ", 0);
  for (gchar **server = servers; *server; server++) {
    if (**server && (fault = add_server (address, *server)))
      return fault;
  }
  if (address->servers->len == 0)
    return "it names no server";
  return read_path (address, slash ? slash + 1 : "");
}

TpuKserveAddress *
tpu_kserve_address_parse (const gchar *text, GError **error)
{
  g_autoptr (TpuKserveAddress) address = g_new0 (TpuKserveAddress, 1);
  g_autofree gchar *copy = g_strdup (text);
  const gchar *fault;

  address->uses_tls = starts_with (text, TLS_SCHEME);
  address->servers = g_ptr_array_new_with_free_func (g_free);
  if (!(address->uses_tls || starts_with (text, PLAIN_SCHEME)) || strlen (text) > MAX_LENGTH)
    fault = "it is not one short line of text";
  else if (!(fault = read_address (address, g_strchomp (copy))))
    return g_steal_pointer (&address);

  /* The address is not quoted, since it may hold a secret. */
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "The model's address is wrong: %s. Write it as kserve://HOST:PORT/NAME, or for "
               "several servers as kserve://HOST:PORT,HOST:PORT/NAME.",
               fault);
  return NULL;
}

void
tpu_kserve_address_free (TpuKserveAddress *address)
{
  g_ptr_array_unref (address->servers);
  g_free (address->name);
  g_free (address->query);
  g_free (address->path);
  g_free (address);
}
