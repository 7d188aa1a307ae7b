<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/page">
    <file>index.html</file>
    <file>page.css</file>
    <file>page.js</file>
    <file>dom.js</file>
    <file>camera.js</file>
    <file>editor.js</file>
    <file>events.js</file>
    <file>plot.js</file>
  </gresource>
</gresources>
