/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Registers the APIs of this project's metas, each once. Not installed. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* For a meta without tags, which elements copy whatever they do to the picture. */
GType tpu_meta_api_register (GType *type, const gchar *name);

/* For a meta with the tags of a region of interest. An element that moves the picture tells such a
 * meta how, or else drops it. */
GType tpu_meta_api_register_as_region (GType *type, const gchar *name);

G_END_DECLS
