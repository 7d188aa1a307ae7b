/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Shows the runtime's devices in gst-device-monitor-1.0, under the class Inference/Device. */

#include "shared/gsttpufeatures.h"

#include "runtime/tpu-device.h"

#define DEVICE_CLASS "Inference/Device"

#define GST_TYPE_TPU_DEVICE (gst_tpu_device_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuDevice, gst_tpu_device, GST, TPU_DEVICE, GstDevice)

#define GST_TYPE_TPU_DEVICE_PROVIDER (gst_tpu_device_provider_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuDeviceProvider, gst_tpu_device_provider, GST, TPU_DEVICE_PROVIDER,
                      GstDeviceProvider)

struct _GstTpuDevice {
  GstDevice parent;
  TpuDevice *device;
};

struct _GstTpuDeviceProvider {
  GstDeviceProvider parent;
};

G_DEFINE_TYPE (GstTpuDevice, gst_tpu_device, GST_TYPE_DEVICE);
G_DEFINE_TYPE (GstTpuDeviceProvider, gst_tpu_device_provider, GST_TYPE_DEVICE_PROVIDER);
GST_DEVICE_PROVIDER_REGISTER_DEFINE (tpudeviceprovider, "tpudeviceprovider", GST_RANK_PRIMARY,
                                     GST_TYPE_TPU_DEVICE_PROVIDER);

static GstElement *
gst_tpu_device_create_element (GstDevice *device, const gchar *name)
{
  GstElement *element = gst_element_factory_make ("tpuinfer", name);

  if (element)
    g_object_set (element, "device", tpu_device_get_id (GST_TPU_DEVICE (device)->device), NULL);
  return element;
}

static void
gst_tpu_device_init (GstTpuDevice *self)
{
}

static void
gst_tpu_device_class_init (GstTpuDeviceClass *klass)
{
  GST_DEVICE_CLASS (klass)->create_element = gst_tpu_device_create_element;
}

static GList *
gst_tpu_device_provider_probe (GstDeviceProvider *provider)
{
  g_autoptr (GPtrArray) devices = tpu_device_list (NULL);
  g_autoptr (GstCaps) caps = gst_caps_new_empty_simple ("video/x-raw");
  GList *list = NULL;

  for (guint i = 0; i < devices->len; i++) {
    TpuDevice *device = devices->pdata[i];
    g_autoptr (GstStructure) properties =
        gst_structure_new ("tpu-device", "device.id", G_TYPE_STRING, tpu_device_get_id (device),
                           "device.kind", G_TYPE_STRING, tpu_device_get_kind (device),
                           "device.version", G_TYPE_STRING, tpu_device_get_version (device), NULL);
    GstTpuDevice *found =
        g_object_new (GST_TYPE_TPU_DEVICE, "display-name", tpu_device_get_id (device),
                      "device-class", DEVICE_CLASS, "caps", caps, "properties", properties, NULL);

    found->device = device;
    list = g_list_append (list, found);
  }
  return list;
}

static void
gst_tpu_device_provider_init (GstTpuDeviceProvider *self)
{
}

static void
gst_tpu_device_provider_class_init (GstTpuDeviceProviderClass *klass)
{
  GstDeviceProviderClass *provider_class = GST_DEVICE_PROVIDER_CLASS (klass);

  provider_class->probe = gst_tpu_device_provider_probe;
  gst_device_provider_class_set_static_metadata (provider_class, "Inference devices", DEVICE_CLASS,
                                                 "Lists where tpuinfer can run a model",
                                                 GST_TPU_AUTHOR);
}
