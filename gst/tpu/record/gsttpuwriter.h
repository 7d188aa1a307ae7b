/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Does all of a recorder's work on the disk, in order, on a thread of its own. Only the two
 * functions that say so ever wait for it. It tells what becomes of each file, and warns once for
 * each spell of failures. Its functions are for the streaming thread. */

#pragma once

#include "gsttpupicture.h"
#include "gsttpuretention.h"

G_BEGIN_DECLS

typedef struct _GstTpuWriter GstTpuWriter;

/* A snapshot or a clip, from when it has a name until it is closed. */
typedef struct _GstTpuFile GstTpuFile;

/* @element posts the messages. @folder: (transfer full). Returns: (transfer full) */
GstTpuWriter *gst_tpu_writer_new (GstElement *element, GstTpuFolder *folder,
                                  const GstTpuLimits *limits);

/* Waits for all work. Every file must have been closed. */
void gst_tpu_writer_free (GstTpuWriter *writer);

/* Waits until the work that has been given so far is done. */
void gst_tpu_writer_wait (GstTpuWriter *writer);

/* Returns: (transfer full) (nullable): the next event for downstream; see gsttpurecording.h */
GstEvent *gst_tpu_writer_pop_event (GstTpuWriter *writer);

/* Returns: (transfer none): the account for gst_tpu_picture_new() of the pictures that it is given
 */
gssize *gst_tpu_writer_get_account (GstTpuWriter *writer);

/**
 * gst_tpu_writer_open:
 * @label: (nullable): becomes part of the name
 * @event: (nullable): the id of the event that a snapshot is of; %NULL for a clip
 *
 * Returns: (transfer full) (nullable): a file to give to gst_tpu_writer_close(); %NULL, after a
 * warning, if too much is waiting for the disk already
 */
GstTpuFile *gst_tpu_writer_open (GstTpuWriter *writer, const gchar *label, const gchar *event);

/* Writes @picture as the snapshot @file, in the place of any earlier one. */
void gst_tpu_writer_put_picture (GstTpuWriter *writer, GstTpuFile *file, GstTpuPicture *picture);

/* Adds @buffer (transfer full) to the clip @file. The first one's @caps hold for all. */
void gst_tpu_writer_add_packet (GstTpuWriter *writer, GstTpuFile *file, GstCaps *caps,
                                GstBuffer *buffer);

/* @file: (transfer full). @picture: (nullable): a snapshot's last, if it may have changed */
void gst_tpu_writer_close (GstTpuWriter *writer, GstTpuFile *file, GstTpuPicture *picture);

/* Returns: (transfer none): relative to the folder */
GRefString *gst_tpu_file_get_name (const GstTpuFile *file);

/* Whether a clip has been given up, so that it takes no more packets. */
gboolean gst_tpu_file_has_failed (GstTpuFile *file);

G_END_DECLS
