fuzz_targets += {'name' : 'command/feeds', 'deps' : tool_formats_dep}
fuzz_targets += {'name' : 'command/packets', 'deps' : tool_formats_dep}
fuzz_targets += {'name' : 'command/trust', 'deps' : tool_formats_dep}
