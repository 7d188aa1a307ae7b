/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-precedent.h"

#include "runtime/tpu-model-reshape.h"

struct _TpuPrecedent {
  GString *key;
  TpuSource source;       /* only its bytes and side files, which it holds */
  TpuPrecedent *parent;   /* (nullable): of the model that this one is another size of */
  TpuVisionModel *origin; /* (nullable): has no queue, and owns what its twins share */
  GPtrArray *journal;     /* (nullable): of the side files */
  guint refs;             /* under the lock */
  gboolean only_reads;
};

G_LOCK_DEFINE_STATIC (precedents);
static GSList *precedents;

static TpuPrecedent *
precedent_ref (TpuPrecedent *self)
{
  G_LOCK (precedents);
  self->refs++;
  G_UNLOCK (precedents);
  return self;
}

static TpuPrecedent *
draft_new (void)
{
  TpuPrecedent *self = g_new (TpuPrecedent, 1);

  *self = (TpuPrecedent){ .key = g_string_new (NULL), .refs = 1 };
  return self;
}

/* A zero byte ends each text, so that no two lists of them give the same key. */
static void
append_text (GString *key, const gchar *text)
{
  g_string_append_printf (key, "%c%s", text ? '+' : '-', text ? text : "");
  g_string_append_c (key, '\0');
}

TpuPrecedent *
tpu_precedent_new (const TpuSource *source, const TpuModelConfig *config,
                   const TpuModelSettings *settings, gboolean only_reads)
{
  g_autofree gchar *inputs = settings->inputs ? tpu_layers_to_string (settings->inputs) : NULL;
  TpuPrecedent *self = draft_new ();
  const TpuSetting *setting;

  self->only_reads = only_reads;
  self->source.bytes = source->bytes ? g_bytes_ref (source->bytes) : NULL;
  self->source.side_files = source->side_files ? g_hash_table_ref (source->side_files) : NULL;
  g_string_printf (self->key, "%d %u %d %d %d %p", only_reads, settings->batch_size,
                   settings->keeps_shapes, settings->gives_tensors, settings->is_guarded,
                   settings->profiler.user_data);
  append_text (self->key, source->name);
  append_text (self->key, inputs);
  for (guint i = 0; (setting = tpu_setting_get (i)); i++) {
    if (setting->most > 0)
      g_string_append_printf (self->key, "%u ", TPU_CONFIG_COUNT (config, setting));
    else
      append_text (self->key, TPU_CONFIG_TEXT (config, setting));
  }
  return self;
}

TpuPrecedent *
tpu_precedent_new_for_size (const TpuVisionModel *from, TpuSize size)
{
  TpuPrecedent *self = draft_new ();

  self->parent = from->precedent ? precedent_ref (from->precedent) : NULL;
  g_string_printf (self->key, "%ux%u", size.width, size.height);
  return self;
}

/* Returns: (transfer full) (nullable): the newest one like @draft */
static TpuPrecedent *
find (const TpuPrecedent *draft)
{
  TpuPrecedent *found = NULL;

  G_LOCK (precedents);
  for (const GSList *link = precedents; link && !found; link = link->next) {
    TpuPrecedent *other = link->data;

    if (other->parent == draft->parent && g_string_equal (other->key, draft->key) &&
        tpu_source_has_same_content (&other->source, &draft->source))
      found = other;
  }
  if (found)
    found->refs++;
  G_UNLOCK (precedents);
  return found;
}

/* Takes @queue. */
static TpuVisionModel *
twin_new (TpuPrecedent *self, TpuQueue *queue)
{
  TpuVisionModel *twin = g_atomic_rc_box_dup (sizeof *twin, self->origin);

  twin->queue = queue;
  twin->precedent = precedent_ref (self);
  twin->release_precedent = tpu_precedent_unref;
  return twin;
}

TpuVisionModel *
tpu_precedent_follow (const TpuPrecedent *draft, TpuTrust *trust, guint priority)
{
  g_autoptr (TpuPrecedent) found = find (draft);
  TpuQueue *queue = NULL;

  if (!found || (found->journal && !tpu_trust_repeats (trust, found->journal)) ||
      (!found->only_reads && !(queue = tpu_queue_new (found->origin->model, priority, NULL))))
    return NULL;
  return twin_new (found, queue);
}

TpuVisionModel *
tpu_precedent_set (TpuPrecedent *draft, TpuVisionModel *model, const TpuTrust *trust)
{
  TpuVisionModel *twin;

  if (!model || !model->decoder || !tpu_model_is_local (model->model) ||
      !(draft->source.bytes || draft->parent))
    return model;
  if (draft->only_reads)
    tpu_vision_model_unload (model);
  draft->origin = model;
  draft->journal = trust ? tpu_trust_get_journal (trust) : NULL;
  twin = twin_new (draft, g_steal_pointer (&model->queue));
  G_LOCK (precedents);
  precedents = g_slist_prepend (precedents, draft);
  G_UNLOCK (precedents);
  return twin;
}

void
tpu_precedent_unref (TpuPrecedent *precedent)
{
  gboolean is_last;

  G_LOCK (precedents);
  if ((is_last = --precedent->refs == 0))
    precedents = g_slist_remove (precedents, precedent);
  G_UNLOCK (precedents);
  if (!is_last)
    return;

  g_clear_pointer (&precedent->origin, tpu_vision_model_unref);
  g_clear_pointer (&precedent->parent, tpu_precedent_unref);
  g_clear_pointer (&precedent->journal, g_ptr_array_unref);
  g_clear_pointer (&precedent->source.bytes, g_bytes_unref);
  g_clear_pointer (&precedent->source.side_files, g_hash_table_unref);
  g_string_free (precedent->key, TRUE);
  g_free (precedent);
}
