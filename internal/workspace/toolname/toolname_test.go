package toolname

import "testing"

func TestAnMCPToolIsMatchedHoweverItIsSpelled(t *testing.T) {
	name := OfMCP("Prod-db", "drop.table")
	for pattern, want := range map[string]bool{
		"mcp__prod_db__drop_table": true, " MCP__prod-db__drop.table ": true, "mcp__prod-db__drop_table": true,
		"mcp__prod-db__*": true, "mcp__prod-db": true, "mcp__prod_db": true, "mcp__*-db": true, "*drop.*": true,
		"mcp__prod": false, "mcp__prod-db__drop": false, "mcp__prod-db2": false, "drop.table": false, "mcp__": false, "mcp__[": false,
	} {
		if Matches(pattern, name) != want {
			t.Errorf("%q: want %v", pattern, want)
		}
	}
	if Matches("my-tool", "my_tool") {
		t.Error("another tool's name was respelled")
	}
}
