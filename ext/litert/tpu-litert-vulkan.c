/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-litert-vulkan.h"

#define MOST_GPUS 16

enum {
  TYPE_INTEGRATED = 1,
  TYPE_DISCRETE,
  TYPE_SOFTWARE = 4,
};

/* VkInstanceCreateInfo, whose type is 1. */
typedef struct {
  gint type;
  gpointer unused[7];
} InstanceInfo;

/* VkPhysicalDeviceProperties, with room to spare. */
typedef struct {
  guint32 versions_and_ids[4], type;
  gchar name[256];
  guint64 unused[128];
} Properties;

typedef struct {
  gint (*create) (const InstanceInfo *info, gconstpointer allocator, gpointer *instance);
  gint (*list) (gpointer instance, guint32 *count, gpointer *gpus);
  void (*describe) (gpointer gpu, Properties *properties);
  void (*destroy) (gpointer instance, gconstpointer allocator);
} Vulkan;

static gboolean
open_vulkan (Vulkan *vk)
{
  GModule *module = g_module_open ("libvulkan.so.1", G_MODULE_BIND_LOCAL);

  if (!module)
    return FALSE;
  g_module_make_resident (module);
  return g_module_symbol (module, "vkCreateInstance", (gpointer *) &vk->create) &&
         g_module_symbol (module, "vkEnumeratePhysicalDevices", (gpointer *) &vk->list) &&
         g_module_symbol (module, "vkGetPhysicalDeviceProperties", (gpointer *) &vk->describe) &&
         g_module_symbol (module, "vkDestroyInstance", (gpointer *) &vk->destroy);
}

/* Returns: the higher, the better; 0 for a device that does not count */
static guint
rank_type (guint32 type)
{
  if (type == TYPE_SOFTWARE)
    return g_getenv ("VK_DRIVER_FILES") ? 1 : 0;
  return type == TYPE_DISCRETE ? 4 : type == TYPE_INTEGRATED ? 3 : 2;
}

gchar *
tpu_litert_vulkan_find_gpu (GError **error)
{
  gpointer instance, gpus[MOST_GPUS];
  guint32 count = MOST_GPUS;
  gchar *name = NULL;
  guint best = 0;
  Vulkan vk;

  if (open_vulkan (&vk) && vk.create (&(InstanceInfo){ .type = 1 }, NULL, &instance) == 0) {
    if (vk.list (instance, &count, gpus) < 0)
      count = 0;
    for (guint i = 0; i < count; i++) {
      Properties properties;

      vk.describe (gpus[i], &properties);
      if (rank_type (properties.type) > best) {
        best = rank_type (properties.type);
        g_free (name);
        name = g_utf8_make_valid (properties.name, -1);
      }
    }
    vk.destroy (instance, NULL);
  }
  if (!name)
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "Vulkan finds no GPU for 'gpu:0'. " TPU_LITERT_VULKAN_CURE);
  return name;
}
