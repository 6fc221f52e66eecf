package tools

import (
	"bytes"
	"encoding/binary"
	"image"
)

// orientation is the Exif tag, from 1 to 8, by which a camera says how it was
// held. Encoding a photo again drops the tag, so the pixels must be turned.
type orientation uint16

const (
	orientationTag = 0x0112
	exifEntrySize  = 12
)

// exifOrientation returns 0 if a JPEG file has no orientation.
func exifOrientation(jpeg []byte) orientation {
	_, tiff, _ := bytes.Cut(jpeg, []byte("Exif\x00\x00"))
	if len(tiff) < 8 {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	table := tiff[min(int64(order.Uint32(tiff[4:])), int64(len(tiff)-2)):]
	for count, entries := order.Uint16(table), table[2:]; count > 0 && len(entries) >= exifEntrySize; count-- {
		if order.Uint16(entries) == orientationTag {
			return orientation(order.Uint16(entries[8:]))
		}
		entries = entries[exifEntrySize:]
	}
	return 0
}

// size swaps the two coordinates for a photo that lies on its side.
func (o orientation) size(p image.Point) image.Point {
	if o >= 5 && o <= 8 {
		return image.Pt(p.Y, p.X)
	}
	return p
}

func (o orientation) upright(stored image.Image) image.Image {
	if o < 2 || o > 8 {
		return stored
	}
	size := stored.Bounds().Size()
	turned := image.NewRGBA(image.Rectangle{Max: o.size(size)})
	for y := range size.Y {
		for x := range size.X {
			to := image.Pt(x, y)
			if o == 2 || o == 3 || o == 7 || o == 8 {
				to.X = size.X - 1 - x
			}
			if o == 3 || o == 4 || o == 6 || o == 7 {
				to.Y = size.Y - 1 - y
			}
			to = o.size(to)
			turned.Set(to.X, to.Y, stored.At(x, y))
		}
	}
	return turned
}
