package rti

import (
	"crypto/sha256"
	"crypto/subtle"

	"github.com/rtid/rtid/internal/transport/fedpro"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Password is the password of Federate Protocol clients. It holds only a digest. The zero value means no password.
type Password struct{ digest *[sha256.Size]byte }

// NewPassword returns the password with this text.
func NewPassword(text string) Password {
	return Password{new(sha256.Sum256(fedpro.EncodePassword(text).Data))}
}

func (p Password) isRequired() bool { return p.digest != nil }

func (p Password) checkCredentials(given *pb.Credentials) error {
	if given.GetType() != fedpro.PasswordType {
		return exception.Unauthorized.Errorf("this RTI needs a password")
	}
	if digest := sha256.Sum256(given.Data); subtle.ConstantTimeCompare(digest[:], p.digest[:]) != 1 {
		return exception.InvalidCredentials.Errorf("the password is wrong")
	}
	return nil
}
