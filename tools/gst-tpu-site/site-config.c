/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-config.h"

#define MAX_CAMERAS 256
#define MAX_STAGES 8
#define MAX_NAME_BYTES 64
#define MAX_PASSWORD_FILE_SIZE ((gsize) 64 * 1024)
#define DEFAULT_PORT 8080

static const gchar *const factories[] = { "tpucamerasrc", "tpuinfer",   "tputrack",  "tpurecord",
                                          "tpumeta",      "tpuoverlay", "tpuconvert" };
static const gchar *const site_keys[] = { "version",       "listen", "storage", "password",
                                          "password-file", "hosts",  "cameras", NULL };

/* Where the entries of one mapping go. */
typedef struct {
  SiteElement **elements;
  guint n_elements;
  gboolean is_top;     /* it has the site's own keys too */
  gboolean has_stages; /* it may have `then` */
  yaml_node_t *stages; /* (nullable): the value of that */
} Scope;

static gboolean
refuse_key (SiteYaml *yaml, const Scope *scope, const gchar *name, yaml_node_t *key, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();

  if (g_str_equal (name, "password"))
    return site_yaml_refuse (yaml, key, error,
                             "A camera's password goes in its 'uri' or its 'password-file', and "
                             "the page's at the top, not indented.");
  if (g_strv_contains (site_keys, name))
    return site_yaml_refuse (yaml, key, error, "'%s' belongs at the top, not indented.", name);
  for (guint i = 0; i < scope->n_elements; i++) {
    site_element_list (scope->elements[i], names);
    g_ptr_array_add (names, (gpointer) gst_structure_get_name (scope->elements[i]->properties));
  }
  for (guint i = 0; scope->is_top && site_keys[i]; i++)
    g_ptr_array_add (names, (gpointer) site_keys[i]);
  if (scope->has_stages)
    g_ptr_array_add (names, (gpointer) "then");
  return site_yaml_refuse (yaml, key, error, "There is no setting '%s' here. Did you mean '%s'?",
                           site_yaml_get_text (key), site_find_nearest (name, names));
}

static gboolean
read_setting (SiteYaml *yaml, const gchar *name, yaml_node_t *key, yaml_node_t *value,
              gpointer data, GError **error)
{
  Scope *scope = data;

  if (scope->is_top && g_strv_contains (site_keys, name))
    return TRUE;
  if (scope->has_stages && g_str_equal (name, "then")) {
    scope->stages = site_yaml_is_null (value) ? NULL : value;
    return TRUE;
  }
  for (guint i = 0; i < scope->n_elements; i++) {
    Scope section = { .elements = &scope->elements[i], .n_elements = 1 };

    if (scope->n_elements > 1 && gst_structure_has_name (scope->elements[i]->properties, name))
      return site_yaml_foreach (yaml, value, read_setting, &section, error);
    if (site_element_takes (scope->elements[i], name))
      return site_element_read (scope->elements[i], yaml, name, value, error);
  }
  return refuse_key (yaml, scope, name, key, error);
}

static gboolean
add_element (SiteCameraConfig *camera, const gchar *factory, GError **error)
{
  SiteElement *element = site_element_new (factory, error);

  if (element)
    g_ptr_array_add (camera->elements, element);
  return element != NULL;
}

static gboolean
read_stage (SiteYaml *yaml, SiteCameraConfig *camera, yaml_node_t *node, GError **error)
{
  const SiteElement *first = camera->elements->pdata[SITE_INFER];
  Scope scope = { .n_elements = 2 };
  GstStructure *convert;

  if (camera->elements->len == SITE_FIRST_STAGE + 2 * MAX_STAGES)
    return site_yaml_refuse (yaml, node, error, "There are at most %d stages.", MAX_STAGES);
  if (!add_element (camera, "tpuconvert", error) || !add_element (camera, "tpuinfer", error))
    return FALSE;
  scope.elements = (SiteElement **) &camera->elements->pdata[camera->elements->len - 2];
  if (!site_yaml_foreach (yaml, node, read_setting, &scope, error))
    return FALSE;
  if (!gst_structure_has_field (scope.elements[1]->properties, "model"))
    return site_yaml_refuse (yaml, node, error, "This stage needs a 'model'.");
  convert = scope.elements[0]->properties;
  if (!gst_structure_has_field (convert, "regions")) {
    GType type = g_object_class_find_property (scope.elements[0]->klass, "regions")->value_type;
    g_auto (GValue) objects = G_VALUE_INIT;

    gst_value_deserialize (g_value_init (&objects, type), "objects");
    gst_structure_set_value (convert, "regions", &objects);
  }
  site_element_inherit (scope.elements[1], first, "priority");
  site_element_inherit (scope.elements[1], first, "trusted-key");
  return TRUE;
}

static gboolean
read_stages (SiteYaml *yaml, SiteCameraConfig *camera, yaml_node_t *node, GError **error)
{
  if (node->type != YAML_SEQUENCE_NODE)
    return read_stage (yaml, camera, node, error);
  for (yaml_node_item_t *item = node->data.sequence.items.start;
       item < node->data.sequence.items.top; item++)
    if (!read_stage (yaml, camera, yaml_document_get_node (&yaml->document, *item), error))
      return FALSE;
  return TRUE;
}

static gboolean
read_camera (SiteYaml *yaml, const gchar *name, yaml_node_t *key, yaml_node_t *value, gpointer data,
             GError **error)
{
  SiteConfig *config = data;
  SiteCameraConfig *camera = g_rc_box_new0 (SiteCameraConfig);
  Scope scope = { .n_elements = SITE_FIRST_STAGE, .is_top = TRUE, .has_stages = TRUE };

  camera->name = g_strdup (site_yaml_get_text (key));
  camera->line = site_yaml_get_line (key);
  camera->elements = g_ptr_array_new_with_free_func ((GDestroyNotify) site_element_free);
  g_ptr_array_add (config->cameras, camera);
  if (config->cameras->len > MAX_CAMERAS)
    return site_yaml_refuse (yaml, key, error, "A site has at most %d cameras.", MAX_CAMERAS);
  if (strlen (camera->name) > MAX_NAME_BYTES || camera->name[0] == '.')
    return site_yaml_refuse (yaml, key, error,
                             "A camera's name has at most %d bytes, and no dot at its start.",
                             MAX_NAME_BYTES);
  for (guint i = 0; i < SITE_FIRST_STAGE; i++)
    if (!add_element (camera, factories[i], error))
      return FALSE;

  /* The top level has the defaults, and the camera's own settings replace them. */
  scope.elements = (SiteElement **) camera->elements->pdata;
  if (!site_yaml_foreach (yaml, yaml_document_get_root_node (&yaml->document), read_setting, &scope,
                          error))
    return FALSE;
  scope.is_top = FALSE;
  if (!site_yaml_foreach (yaml, value, read_setting, &scope, error))
    return FALSE;
  if (!gst_structure_has_field (site_camera_config_get (camera, SITE_SOURCE), "uri"))
    return site_yaml_refuse (yaml, key, error, "The camera '%s' needs a 'uri'.", camera->name);
  if (!gst_structure_has_field (site_camera_config_get (camera, SITE_INFER), "model"))
    return site_yaml_refuse (yaml, key, error, "The camera '%s' needs a 'model'.", camera->name);
  return !scope.stages || read_stages (yaml, camera, scope.stages, error);
}

/* Returns: (transfer full) (nullable) */
static GInetSocketAddress *
parse_address (const gchar *text)
{
  gboolean is_port = text[strspn (text, "0123456789")] == 0;
  g_autofree gchar *whole = g_strconcat (is_port ? "localhost:" : "", text, NULL);
  g_autoptr (GSocketConnectable) parsed = g_network_address_parse (whole, DEFAULT_PORT, NULL);
  const gchar *host = parsed ? g_network_address_get_hostname (G_NETWORK_ADDRESS (parsed)) : NULL;

  if (!host)
    return NULL;
  return (GInetSocketAddress *) g_inet_socket_address_new_from_string (
      g_ascii_strcasecmp (host, "localhost") == 0 ? "127.0.0.1" : host,
      g_network_address_get_port (G_NETWORK_ADDRESS (parsed)));
}

typedef struct {
  SiteConfig *config;
  yaml_node_t *cameras, *listen;
} Top;

/* Returns: (transfer full): the line, without the mark that Windows puts before UTF-8 */
static gchar *
get_first_line (const gchar *text)
{
  const gchar *line = text + (g_str_has_prefix (text, "\xef\xbb\xbf") ? 3 : 0);

  return g_strndup (line, strcspn (line, "\r\n"));
}

static gboolean
read_password (SiteYaml *yaml, SiteConfig *config, gboolean is_file, yaml_node_t *value,
               GError **error)
{
  g_autofree gchar *path = site_resolve_path (yaml, site_yaml_get_text (value)), *text = NULL;
  g_autoptr (GError) cause = NULL;
  gsize size = 0;

  if (config->password)
    return site_yaml_refuse (yaml, value, error, "Give 'password' or 'password-file', not both.");
  if (is_file && !(text = site_read_start (path, MAX_PASSWORD_FILE_SIZE + 1, &size, &cause)))
    return site_yaml_refuse (yaml, value, error, "%s.", cause->message);
  if (size > MAX_PASSWORD_FILE_SIZE)
    return site_yaml_refuse (yaml, value, error,
                             "A password file has at most 64 KiB. Is this the right file?");
  config->password = is_file ? get_first_line (text) : g_strdup (site_yaml_get_text (value));
  return *config->password || site_yaml_refuse (yaml, value, error, "The password is empty.");
}

static gboolean
read_site_key (SiteYaml *yaml, const gchar *name, yaml_node_t *key, yaml_node_t *value,
               gpointer data, GError **error)
{
  Top *top = data;
  SiteConfig *config = top->config;
  const gchar *text = site_yaml_get_text (value);

  if (!g_strv_contains (site_keys, name))
    return TRUE;
  if (g_str_equal (name, "cameras")) {
    top->cameras = value;
    return TRUE;
  }
  if (g_str_equal (name, "hosts")) {
    g_autofree gchar *hosts = site_yaml_join (yaml, value, ",", error);

    config->hosts = hosts ? g_strsplit_set (hosts, ", ", -1) : NULL;
    return hosts != NULL;
  }
  if (!text || site_yaml_is_null (value))
    return site_yaml_refuse (yaml, key, error, "'%s' takes one value.", name);
  if (g_str_equal (name, "version"))
    return g_ascii_strtod (text, NULL) == 1 ||
           site_yaml_refuse (yaml, value, error, "This release reads 'version: 1' only.");
  if (g_str_equal (name, "storage")) {
    config->storage = site_resolve_path (yaml, text);
    return TRUE;
  }
  if (g_str_equal (name, "listen")) {
    top->listen = value;
    config->listen = parse_address (text);
    return config->listen ||
           site_yaml_refuse (yaml, value, error,
                             "'listen' takes an IP address and a port, such as 127.0.0.1:8080.");
  }
  return read_password (yaml, config, g_str_equal (name, "password-file"), value, error);
}

static gboolean
read_site (SiteYaml *yaml, SiteConfig *config, GError **error)
{
  yaml_node_t *root = yaml_document_get_root_node (&yaml->document);
  Top top = { .config = config };

  if (!site_yaml_foreach (yaml, root, read_site_key, &top, error))
    return FALSE;
  if (top.listen && !config->password &&
      !g_inet_address_get_is_loopback (g_inet_socket_address_get_address (config->listen)))
    return site_yaml_refuse (yaml, top.listen, error,
                             "Other machines could reach this address and see the cameras. "
                             "Set 'password' or 'password-file', or listen on 127.0.0.1.");
  if (top.cameras && top.cameras->type == YAML_MAPPING_NODE &&
      !site_yaml_foreach (yaml, top.cameras, read_camera, config, error))
    return FALSE;
  return config->cameras->len > 0 ||
         site_yaml_refuse (yaml, top.cameras ? top.cameras : root, error,
                           "A site needs 'cameras:', and indented under that a 'NAME:' for each "
                           "camera, and under that its 'uri'.");
}

SiteConfig *
site_config_load (const gchar *path, GError **error)
{
  g_autoptr (SiteYaml) yaml = site_yaml_load (path, error);
  g_autoptr (SiteConfig) config = g_new0 (SiteConfig, 1);
  /* systemd names the folder that it keeps for a service. */
  const gchar *state = g_getenv ("STATE_DIRECTORY");

  config->path = g_strdup (path);
  config->cameras = g_ptr_array_new_with_free_func ((GDestroyNotify) site_camera_config_unref);
  if (!yaml || !read_site (yaml, config, error))
    return NULL;
  if (!config->listen)
    config->listen = parse_address ("localhost");
  if (!config->storage)
    config->storage = site_resolve_path (yaml, state ? state : "events");
  return g_steal_pointer (&config);
}

void
site_config_free (SiteConfig *config)
{
  g_clear_object (&config->listen);
  g_ptr_array_unref (config->cameras);
  g_strfreev (config->hosts);
  g_free (config->password);
  g_free (config->storage);
  g_free (config->path);
  g_free (config);
}

static void
clear_camera (gpointer data)
{
  SiteCameraConfig *camera = data;

  g_ptr_array_unref (camera->elements);
  g_free (camera->name);
}

SiteCameraConfig *
site_camera_config_ref (SiteCameraConfig *camera)
{
  return g_rc_box_acquire (camera);
}

void
site_camera_config_unref (SiteCameraConfig *camera)
{
  g_rc_box_release_full (camera, clear_camera);
}

const GstStructure *
site_camera_config_get (const SiteCameraConfig *camera, guint place)
{
  return ((const SiteElement *) camera->elements->pdata[place])->properties;
}
