/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Copies a tensor between the chip's order and plain order, along runs that are worked out once. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* tpu_coral_relayout_apply() may read this many bytes past the last piece. */
#define TPU_CORAL_RELAYOUT_SLACK 16

typedef struct _TpuCoralRelayout TpuCoralRelayout;

TpuCoralRelayout *tpu_coral_relayout_new (void);
void tpu_coral_relayout_free (TpuCoralRelayout *relayout);

/* Says that the next @length bytes in plain order are at @from in the chip's. */
void tpu_coral_relayout_add (TpuCoralRelayout *relayout, guint32 from, guint32 length);

/* @flip: the bytes of an element, whose top bit is inverted; 0 to leave the values alone */
void tpu_coral_relayout_apply (const TpuCoralRelayout *relayout, guint flip, const guint8 *tiled,
                               guint8 *plain);

/* Copies exactly @size bytes in order, with @flip as above. */
void tpu_coral_copy (guint8 *to, const guint8 *from, gsize size, guint flip);

G_END_DECLS
