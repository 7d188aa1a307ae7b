/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the opening of a vision model found out, for as long as that model is open. A further one of
 * the same bytes and settings then needs no trial run, no rewriting and no comparison. It still
 * reads its own files and makes its own decoder, since labels and descriptions may differ. */

#pragma once

#include "runtime/tpu-model.h"

G_BEGIN_DECLS

/* Its first holder fills it in. Once it is published, it never changes. */
typedef struct {
  TpuSignature signature; /* as the decoder was shown it */
  GHashTable *samples;    /* the text of an input's layer -> a GPtrArray of its trial's outputs */
  TpuModel *model;        /* NULL until it is published */
  gchar *question;        /* what the choice of @model depended on, of all that the decoder says */
  gboolean has_faster_engine;
} TpuPrecedent;

/* Returns: (transfer full): one that is not published, for opening @source with @settings */
TpuPrecedent *tpu_precedent_new (const TpuSource *source, const TpuModelSettings *settings);

/* Returns: (transfer full): one that is not published, for a model that is made from that of @from
 * as @detail says */
TpuPrecedent *tpu_precedent_derive (const TpuPrecedent *from, const gchar *detail);

/* Returns: (transfer full) (nullable): the newest that was published for the same work as @draft */
TpuPrecedent *tpu_precedent_find (const TpuPrecedent *draft);

/* Keeps the layers and properties of @signature. */
void tpu_precedent_set_signature (TpuPrecedent *draft, const TpuSignature *signature);

/* Lets others find @draft, unless a device of @model is a server or may vanish: what those told
 * once may no longer hold. */
void tpu_precedent_publish (TpuPrecedent *draft, TpuModel *model, const gchar *question);

void tpu_precedent_unref (TpuPrecedent *precedent);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuPrecedent, tpu_precedent_unref)

G_END_DECLS
