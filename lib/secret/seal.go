package secret

import (
	"crypto/rand"
	"encoding/base64"
	"errors"

	"golang.org/x/crypto/nacl/box"
)

// Opener holds the key to which typed input is sealed. It is never written anywhere.
type Opener struct{ public, private *[32]byte }

// NewOpener makes a fresh key.
func NewOpener() (*Opener, error) {
	public, private, err := box.GenerateKey(rand.Reader)
	return &Opener{public, private}, err
}

// PublicKey returns what Seal needs.
func (o *Opener) PublicKey() string { return base64.StdEncoding.EncodeToString(o.public[:]) }

// Open returns the text that Seal was given.
func (o *Opener) Open(sealed string) (string, error) {
	raw, err := base64.StdEncoding.DecodeString(sealed)
	if err == nil {
		if text, ok := box.OpenAnonymous(nil, raw, o.public, o.private); ok {
			return string(text), nil
		}
	}
	return "", errors.New("it was sealed for a runner that has since ended")
}

// Seal encrypts text so that only the holder of publicKey's Opener can read it.
func Seal(publicKey, text string) (string, error) {
	key, err := base64.StdEncoding.DecodeString(publicKey)
	if err != nil || len(key) != 32 {
		return "", errors.New("no runner is attached to take the input")
	}
	sealed, err := box.SealAnonymous(nil, []byte(text), (*[32]byte)(key), rand.Reader)
	return base64.StdEncoding.EncodeToString(sealed), err
}
