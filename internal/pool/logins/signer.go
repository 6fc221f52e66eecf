package logins

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"strings"
	"sync"
)

// kind begins a signed word, so that none passes for another.
type kind string

const (
	idKind    kind = "login_"
	codeKind  kind = "mtc_"
	tokenKind kind = "mtb_"
)

// half is the length of a word's random part, and of its signature: 100 bits each, in base 32.
// With that a link fits in 80 columns.
const half = 20

// fits reports whether a word has the form of this kind.
func (k kind) fits(word string) bool {
	return len(word) == len(k)+2*half && strings.HasPrefix(word, string(k))
}

// signer makes random words that it can tell from any other without a store. So a guess costs
// no statement, and whoever can write to the store still cannot sign in.
type signer struct{ key func() []byte }

// newSigner derives its key from the server's token, or with none makes a random one.
func newSigner(serverToken string) signer {
	return signer{sync.OnceValue(func() []byte {
		if serverToken == "" {
			return []byte(rand.Text())
		}
		// It is slow, so that a spent code does not help to guess a weak token. These arguments never change.
		key, err := pbkdf2.Key(sha256.New, serverToken, []byte("midturn browser logins"), 600_000, sha256.Size)
		if err != nil {
			panic(err) // only the constants could be wrong
		}
		return key
	})}
}

func (s signer) mint(k kind) string { return s.sign(string(k) + rand.Text()[:half]) }

func (s signer) sign(text string) string {
	mac := hmac.New(sha256.New, s.key())
	mac.Write([]byte(text))
	return text + base32.StdEncoding.EncodeToString(mac.Sum(nil))[:half]
}

func (s signer) minted(k kind, word string) bool {
	return k.fits(word) && hmac.Equal([]byte(word), []byte(s.sign(word[:len(word)-half])))
}

func hash(word string) Hash {
	sum := sha256.Sum256([]byte(word))
	return Hash(hex.EncodeToString(sum[:]))
}
