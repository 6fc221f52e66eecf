package jsonx

import "testing"

func TestMarshalSortsMapsAndLeavesRawValuesInOrder(t *testing.T) {
	record := struct {
		Map  map[string]int `json:"map"`
		Rest map[string]Raw `json:",embed"`
	}{
		Map:  map[string]int{"e": 5, "c": 3, "a": 1, "d": 4, "b": 2},
		Rest: map[string]Raw{"z": Raw(`{"b":1,"a":2}`), "x": Raw(`1`), "y": Raw(`2`)},
	}
	const want = `{"map":{"a":1,"b":2,"c":3,"d":4,"e":5},"x":1,"y":2,"z":{"b":1,"a":2}}`
	if got, err := Marshal(record); err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
