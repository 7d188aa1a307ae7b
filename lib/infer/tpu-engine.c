/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-engine.h"

#include "runtime/tpu-options.h"
#include "runtime/tpu-resolve.h"

/* What the settings say, if they name one device and that is the CPU. */
typedef struct {
  TpuTarget usual;
  gchar *precision;         /* in lower case; "auto" if they name none */
  gboolean has_own_options; /* others, which are for the usual back end */
} Wish;

static void
wish_clear (Wish *wish)
{
  g_free (wish->precision);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Wish, wish_clear)

static gboolean
read_wish (Wish *wish, const TpuSource *source, const TpuModelSettings *settings)
{
  g_autoptr (GArray) targets =
      source->bytes ? tpu_resolve (source, settings->devices, settings->backend, NULL) : NULL;
  g_autoptr (GPtrArray) devices = g_ptr_array_new ();
  g_autoptr (GHashTable) options = NULL;
  const gchar *precision;

  if (!targets || targets->len != 1)
    return FALSE;
  wish->usual = g_array_index (targets, TpuTarget, 0);
  g_ptr_array_add (devices, wish->usual.device);
  if (!tpu_device_shares_cpu (wish->usual.device) ||
      !(options = tpu_options_parse (settings->options, wish->usual.device, devices, NULL)))
    return FALSE;
  precision = g_hash_table_lookup (options, "precision");
  wish->precision = g_ascii_strdown (precision ? precision : "auto", -1);
  wish->has_own_options = g_hash_table_size (options) > (precision ? 1 : 0);
  return TRUE;
}

/* Returns: (nullable): the back end that makes offers, if @settings let it run @source */
static const TpuBackend *
find_bidder (const TpuSource *source, const TpuModelSettings *settings)
{
  g_autoptr (GPtrArray) readers = tpu_resolve_readers (source, NULL);

  for (guint i = 0; readers && i < readers->len; i++) {
    const TpuBackend *reader = readers->pdata[i];

    if (reader->offer && (tpu_resolve_is_auto (settings->backend) ||
                          g_ascii_strcasecmp (settings->backend, reader->name) == 0))
      return reader;
  }
  return NULL;
}

const gchar *
tpu_engine_get_backend (const TpuSource *source, const TpuModelSettings *settings)
{
  g_auto (Wish) wish = { 0 };
  const TpuBackend *bidder;

  if (settings->options && read_wish (&wish, source, settings) &&
      g_str_equal (wish.precision, "bf16") && (bidder = find_bidder (source, settings)))
    return bidder->name;
  return settings->backend;
}

static void
append_version (const TpuDeviceInfo *info, gpointer text)
{
  g_string_append_printf (text, " %s", info->version);
}

static void
append_engine (GArray *engines, const TpuBackend *backend, const gchar *precision,
               gboolean is_demanded)
{
  g_autofree gchar *options = g_strconcat ("precision=", precision, NULL);
  const TpuEngine engine = { backend->name, g_intern_string (options), .is_demanded = is_demanded };

  g_array_append_val (engines, engine);
}

GArray *
tpu_engine_list_checked (const TpuSource *source, const TpuModelSettings *settings)
{
  GArray *engines = g_array_new (FALSE, FALSE, sizeof (TpuEngine));
  g_autoptr (GString) versions = g_string_new (NULL);
  g_autoptr (GPtrArray) readers = NULL;
  g_auto (Wish) wish = { 0 };
  const TpuBackend *bidder, *own;
  const gchar *const *offer;
  gboolean is_open, is_demanded;

  if (settings->keeps_shapes || !read_wish (&wish, source, settings) || wish.has_own_options ||
      !(bidder = find_bidder (source, settings)))
    return engines;
  is_open = g_str_equal (wish.precision, "auto");
  if (!is_open && !g_str_equal (wish.precision, "fp32"))
    return engines;
  is_demanded = bidder == wish.usual.backend;
  for (offer = settings->gives_tensors ? NULL : bidder->offer (source->bytes); offer && *offer;
       offer++) {
    if (g_str_equal (*offer, "fp32") ? !is_demanded : is_open)
      append_engine (engines, bidder, *offer, FALSE);
  }
  readers = tpu_resolve_readers (source, NULL);
  own = readers->pdata[0];
  if (is_demanded && own != bidder)
    append_engine (engines, bidder, "fp32", TRUE);

  /* This opens the libraries, which a model with no engine to check need not pay for. */
  if (engines->len == 0 || !bidder->list_devices (append_version, versions, NULL))
    return g_array_set_size (engines, 0);
  own->list_devices (append_version, versions, NULL);
  for (guint i = 0; i < engines->len; i++)
    g_array_index (engines, TpuEngine, i).versions = g_intern_string (versions->str);
  return engines;
}
