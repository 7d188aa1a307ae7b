/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Which objects to track, by label or class number. For one thread at a time. */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

typedef struct _TpuClassFilter TpuClassFilter;

/* @names are labels, in any letter case, or numbers. With none, or "all", everything passes. */
TpuClassFilter *tpu_class_filter_new (const gchar *const *names);
void tpu_class_filter_free (TpuClassFilter *filter);

gboolean tpu_class_filter_admits (TpuClassFilter *filter, const TpuClass *what);

/* Whether it has turned away something without a label, which one of its labels may have meant. */
gboolean tpu_class_filter_lacked_labels (const TpuClassFilter *filter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuClassFilter, tpu_class_filter_free)

G_END_DECLS
