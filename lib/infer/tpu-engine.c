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

GArray *
tpu_engine_list_faster (const TpuSource *source, const TpuModelSettings *settings)
{
  GArray *engines = g_array_new (FALSE, FALSE, sizeof (TpuEngine));
  g_autoptr (GString) versions = g_string_new (NULL);
  g_autoptr (GPtrArray) readers = NULL;
  g_auto (Wish) wish = { 0 };
  const gchar *const *offer;
  const TpuBackend *bidder;

  if (settings->gives_tensors || settings->keeps_shapes || !read_wish (&wish, source, settings) ||
      wish.has_own_options || !(bidder = find_bidder (source, settings)) ||
      !(offer = bidder->offer (source->bytes)) ||
      !bidder->list_devices (append_version, versions, NULL))
    return engines;
  readers = tpu_resolve_readers (source, NULL);
  ((const TpuBackend *) readers->pdata[0])->list_devices (append_version, versions, NULL);

  for (; *offer; offer++) {
    g_autofree gchar *options = g_strconcat ("precision=", *offer, NULL);
    TpuEngine engine = { bidder->name, g_intern_string (options), g_intern_string (versions->str) };
    gboolean is_usual = bidder == wish.usual.backend && g_str_equal (*offer, "fp32");

    if (!is_usual && (g_str_equal (wish.precision, "auto") ||
                      (g_str_equal (wish.precision, "fp32") && g_str_equal (*offer, "fp32"))))
      g_array_append_val (engines, engine);
  }
  return engines;
}
