package tools

import (
	"context"
	"fmt"
	"sync"

	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// SubjectKind says what the calls of a tool work on.
type SubjectKind int

// A tool that is not built in has NoSubject.
const (
	NoSubject SubjectKind = iota
	CommandSubject
	PathSubject
)

// KindOfSubject returns what the calls of the tool of this name work on.
func KindOfSubject(name string) SubjectKind {
	switch name {
	case "bash":
		return CommandSubject
	case "read", "edit", "write", "grep", "find", "ls":
		return PathSubject
	}
	return NoSubject
}

// ChangesFile reports whether the tool of this name changes the file that is its subject.
func ChangesFile(name string) bool { return name == "edit" || name == "write" }

// Subject returns the command that a call would run, or the clean, absolute path
// that it would use from dir. It fails for arguments that the tool would refuse.
func Subject(dir string, call llm.Call) (string, error) {
	w := Place{Dir: dir}
	switch call.Name {
	case "bash":
		args, err := decode[bashArgs](call)
		return args.Command, err
	case "read":
		args, err := decode[readArgs](call)
		return w.resolve(args.Path), err
	case "edit":
		args, err := decode[editArgs](call)
		return w.resolve(args.Path), err
	case "write":
		args, err := decode[writeArgs](call)
		return w.resolve(args.Path), err
	case "grep":
		args, err := decode[grepArgs](call)
		return w.resolve(args.Path), err
	case "find":
		args, err := decode[findArgs](call)
		return w.resolve(args.Path), err
	case "ls":
		args, err := decode[lsArgs](call)
		return w.resolve(args.Path), err
	}
	return "", fmt.Errorf("%s has neither a command nor a path", call.Name)
}

// keepers has the tools of [decode], since making a schema takes far longer than decoding.
var keepers sync.Map

type (
	keeperKey[Args any] string
	keptKey             struct{}
)

// decode passes a call through a tool that only keeps its arguments. A decoder of
// its own could differ from the real tool's over repeated keys or their letter case.
func decode[Args bashArgs | readArgs | editArgs | writeArgs | grepArgs | findArgs | lsArgs](call llm.Call) (args Args, err error) {
	kept, has := keepers.Load(keeperKey[Args](call.Name))
	if !has {
		kept = tool.Func(call.Name, "", func(ctx context.Context, decoded Args) (string, error) {
			*ctx.Value(keptKey{}).(*Args) = decoded
			return "", nil
		})
		keepers.Store(keeperKey[Args](call.Name), kept)
	}
	keeper := kept.(tool.Tool)
	if call.Name == "edit" {
		keeper = lenientEdit{keeper}
	}
	_, err = keeper.Run(context.WithValue(context.Background(), keptKey{}, &args), tool.Call{Arguments: call.Arguments})
	return args, err
}
