package inbox

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestTheSchedulingTable(t *testing.T) {
	for _, c := range []struct {
		behavior           Behavior
		prompt, busy, held bool
		want               Verdict
	}{
		{None, true, false, false, Start},
		{None, true, false, true, Start},
		{None, true, true, false, 0},
		{Steer, true, false, false, Start},
		{Steer, true, false, true, EnqueueAndStart},
		{Interrupt, true, false, true, EnqueueAndStart},
		{FollowUp, true, false, true, Start}, // what is held is in the other queue
		{Steer, true, true, false, Enqueue},
		{Steer, false, false, false, Enqueue},
		{FollowUp, false, true, true, Enqueue},
	} {
		b := Inbox{MaxItems: 9, MaxBytes: 9}
		if c.held {
			b.Add(Item{ID: "held", Behavior: Steer})
		}
		if got, err := b.Admit(Item{ID: "new", Behavior: c.behavior}, c.prompt, c.busy, false); got != c.want || errors.Is(err, ErrBusy) != (c.want == 0) {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

// The model is one list in order of arrival, from which each queue is a filter.
func TestInboxFollowsItsModel(t *testing.T) {
	behaviors, sizes := rapid.SampledFrom([]Behavior{Steer, FollowUp, Interrupt}), rapid.Int64Range(0, 40)
	rapid.Check(t, func(t *rapid.T) {
		b, made := Inbox{MaxItems: 8, MaxBytes: 100}, 0
		var all []Item
		in := func(q Queue) []Item {
			return slices.DeleteFunc(slices.Clone(all), func(it Item) bool { return it.Behavior.Queue() != q })
		}
		bytes := func() (sum int64) {
			for _, it := range all {
				sum += it.Size
			}
			return sum
		}
		place := func(id string) int { return slices.IndexFunc(all, func(it Item) bool { return it.ID == id }) }
		anyID := func(t *rapid.T) string { return fmt.Sprint(rapid.IntRange(max(made-8, 0), made).Draw(t, "id")) }
		remove := func(id string) {
			b.Remove(id)
			all = slices.DeleteFunc(all, func(it Item) bool { return it.ID == id })
		}
		add := func(t *rapid.T) {
			made++
			item := Item{fmt.Sprint(made), sizes.Draw(t, "size"), behaviors.Draw(t, "behavior")}
			_, err := b.Admit(item, false, true, false)
			if fits := len(all) < 8 && bytes()+item.Size <= 100; fits != (err == nil) {
				t.Fatalf("error = %v, and it fits: %t", err, fits)
			} else if fits {
				b.Add(item)
				all = append(all, item)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": add, "add more": add,
			"remove": func(t *rapid.T) { remove(anyID(t)) },
			"mode": func(t *rapid.T) {
				b.TakeAll = [2]bool{rapid.Bool().Draw(t, "steering"), rapid.Bool().Draw(t, "followUp")}
			},
			"change": func(t *rapid.T) {
				item, before := Item{anyID(t), sizes.Draw(t, "size"), behaviors.Draw(t, "behavior")}, rapid.SampledFrom([]string{"", anyID(t)}).Draw(t, "before")
				i, j := place(item.ID), place(before)
				moves := before != "" && before != item.ID
				allowed := i >= 0 && bytes()-all[i].Size+item.Size <= 100 && (!moves || j >= 0 && all[j].Behavior.Queue() == item.Behavior.Queue())
				if err := b.CheckChange(item, before); allowed != (err == nil) {
					t.Fatalf("error = %v, and it is allowed: %t", err, allowed)
				} else if !allowed {
					return
				}
				b.Change(item, before)
				stays := all[i].Behavior.Queue() == item.Behavior.Queue()
				if all = slices.Delete(all, i, i+1); moves {
					i = place(before)
				} else if !stays {
					i = len(all)
				}
				all = slices.Insert(all, i, item)
			},
			"take": func(t *rapid.T) {
				owed, q := rapid.Bool().Draw(t, "owed"), Steering
				if len(in(Steering)) == 0 && !owed {
					q = FollowUps
				}
				var want []Item
				for i, item := range in(q) {
					if i == 0 || b.TakeAll[q] || item.Behavior == Interrupt {
						want = in(q)[:i+1]
					}
				}
				if got := b.Next(owed); !slices.Equal(got, want) {
					t.Fatalf("next = %v, want %v", got, want)
				}
				for _, item := range want {
					remove(item.ID)
				}
			},
			"": func(t *rapid.T) {
				if !slices.Equal(b.Items(Steering), in(Steering)) || !slices.Equal(b.Items(FollowUps), in(FollowUps)) || b.bytes != bytes() {
					t.Fatalf("inbox = %+v, want %v", b, all)
				}
			},
		})
	})
}
