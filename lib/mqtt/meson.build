mqtt_dep = []
