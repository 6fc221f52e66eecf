package tools

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/midturn/midturn/llm"
)

// Preview returns the diff that a call of edit or write would make, in the form of
// edit's details.diff, and changes nothing. It is empty for other tools, and if no line would differ.
func (w Place) Preview(call llm.Call) (string, error) {
	before, after, err := w.foresee(call)
	if err != nil {
		return "", HideError(w.Secrets, err)
	}
	details, err := w.compare("", before, after)
	if errors.Is(err, errLargeDiff) {
		return "", fmt.Errorf("%w: look at the call's arguments", err)
	}
	return details.Diff, err
}

// foresee returns the text of a call's file as it is, and as it would be.
func (w Place) foresee(call llm.Call) (before, after string, _ error) {
	switch call.Name {
	case "edit":
		args, err := decode[editArgs](call)
		if err != nil {
			return "", "", err
		}
		file, after, _, err := w.planEdit(args)
		return file.text, after, err
	case "write":
		args, err := decode[writeArgs](call)
		if err != nil {
			return "", "", err
		}
		file, after, err := w.planWrite(args)
		return file.text, after, cmp.Or(err, file.partial)
	}
	return "", "", nil
}

// Change is a piece of a file's text, or all of it, and what takes its place.
type Change struct{ Before, After string }

// Foresee returns the whole text of the file of a call of edit or write, as it is and as it would be.
func (w Place) Foresee(call llm.Call) (Change, error) {
	before, after, err := w.foresee(call)
	return Change{w.Secrets.Hide(before), w.Secrets.Hide(after)}, HideError(w.Secrets, err)
}

// Changes returns what the arguments of a call of edit or write ask for. It reads no file.
func Changes(call llm.Call) (changes []Change) {
	switch call.Name {
	case "edit":
		args, _ := decode[editArgs](call) // then it asks for none
		for _, edit := range args.Edits {
			changes = append(changes, Change{edit.OldText, edit.NewText})
		}
	case "write":
		if args, err := decode[writeArgs](call); err == nil {
			changes = append(changes, Change{After: args.Content})
		}
	}
	return changes
}
