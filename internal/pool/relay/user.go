package relay

import (
	"encoding/base64"
	"net/http"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

const (
	// userPath takes the place of [PeerPath] in an end user's request. A header alone
	// would not do: an older replica would ignore it, and serve any session whole.
	userPath = PeerPath + "users/"
	// userHeader says who that is. In a response it says that the replica knows of users, and so of files.
	userHeader = "Midturn-User"
)

// errKnowsNoUsers lasts only until the session has moved on, so its code has a client try again.
var errKnowsNoUsers = wire.Refusef(wire.TooManySessions, "the session is on a replica of an older release, which cannot serve a user: try again once that is upgraded")

// For is [pool.Pool.For] on all replicas. The one that has a session checks its owner, and redacts.
func (rl *Relay) For(user protocol.User) protocol.Sessions {
	view := *rl
	view.user = &user
	view.local = rl.pool.For(user)
	return &view
}

func encodeUser(user *protocol.User) string {
	data, _ := jsonx.Marshal(user) // strings and flags always encode
	return base64.StdEncoding.EncodeToString(data)
}

// usersSessions returns those of the user for whom another replica asks.
func (rl *Relay) usersSessions(r *http.Request) (protocol.Sessions, error) {
	var user protocol.User
	data, err := base64.StdEncoding.DecodeString(r.Header.Get(userHeader))
	if err != nil || jsonx.Unmarshal(data, &user) != nil || user.Owner == "" {
		return nil, wire.Refusef(wire.Failed, "a replica has forwarded a user's request with no %s header: let proxies pass it", userHeader)
	}
	return rl.pool.For(user), nil
}
