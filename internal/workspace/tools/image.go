package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // a format that read shows
	"image/jpeg"
	"image/png"
	"io"
	"os"

	_ "golang.org/x/image/bmp" // a format that read shows
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // a format that read shows

	"github.com/midturn/midturn/llm"
)

// What every provider takes.
const (
	maxImageSide  = 2000
	maxImageBytes = 4_500_000 / 4 * 3 // before base64
)

// What is worth the memory to scale down.
const (
	maxSourcePixels = 50_000_000
	maxSourceBytes  = 64 << 20
)

var errNotImage = errors.New("it is not PNG, JPEG, GIF, WebP or BMP")

// LoadImage reads an image, scaled down if providers would refuse it. If the
// content is no image, whatever the file's name, ok is false.
func LoadImage(path string) (img llm.Image, ok bool, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return img, false, nil // a pipe is left unread for the caller
	}
	file, size, err := openRegular(path)
	if err != nil {
		return img, false, err
	}
	defer file.Close()
	picture, err := loadPicture(context.Background(), file, size)
	switch {
	case errors.Is(err, errNotImage):
		return img, false, nil
	case err != nil:
		return img, false, fmt.Errorf("%s: %w", path, err)
	}
	return picture.Image, true, nil
}

// FitImage is [LoadImage] for an image in memory. It fails if data is no image.
func FitImage(data []byte) (llm.Image, error) {
	picture, err := loadPicture(context.Background(), bytes.NewReader(data), int64(len(data)))
	return picture.Image, err
}

// picture is an image that is fit to send.
type picture struct {
	llm.Image
	original, sent image.Point
}

func (p picture) caption() string {
	text := fmt.Sprintf("An image of %dx%d pixels", p.original.X, p.original.Y)
	if p.sent != p.original {
		text += fmt.Sprintf(", scaled down to %dx%d", p.sent.X, p.sent.Y)
	}
	return text + "."
}

// loadPicture leaves the file's read position alone.
func loadPicture(ctx context.Context, file io.ReaderAt, size int64) (picture, error) {
	header, format, err := image.DecodeConfig(io.NewSectionReader(file, 0, min(size, maxSourceBytes)))
	need := size + 4*min(int64(header.Width)*int64(header.Height), maxSourcePixels)
	switch {
	case err != nil && (format != "png" || size > maxSourceBytes):
		return picture{}, errNotImage
	case err != nil:
		need = workingMemory // a bad note may hide its size
	case size > maxSourceBytes:
		return picture{}, tooLarge(header, size)
	}
	release, err := reserve(ctx, need)
	if err != nil {
		return picture{}, err
	}
	defer release()
	data := make([]byte, size)
	if _, err := file.ReadAt(data, 0); err != nil {
		return picture{}, err
	}
	return fitPicture(data)
}

func tooLarge(header image.Config, size int64) error {
	return fmt.Errorf("the image is too large (%dx%d pixels, %d MB): crop it, or shrink it to %d pixels a side",
		header.Width, header.Height, size>>20, maxImageSide)
}

// fitPicture may change data.
func fitPicture(data []byte) (picture, error) {
	if bytes.HasPrefix(data, []byte(pngSignature)) {
		data = dropBadNotes(data)
	}
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return picture{}, errNotImage
	}
	if int64(header.Width)*int64(header.Height) > maxSourcePixels {
		return picture{}, tooLarge(header, int64(len(data)))
	}
	// A damaged image in the conversation would fail every later request.
	pixels, _, err := image.Decode(bytes.NewReader(data))
	if err == nil && pixels.Bounds().Empty() {
		err = errors.New("no pixels")
	}
	if err != nil {
		return picture{}, fmt.Errorf("the image is damaged, or of a rare kind (%w): save it again as PNG or JPEG", err)
	}
	full := image.Pt(header.Width, header.Height)
	if format != "bmp" && max(full.X, full.Y) <= maxImageSide && len(data) <= maxImageBytes {
		return picture{llm.Image{MIMEType: "image/" + format, Data: data}, full, full}, nil
	}
	if format == "jpeg" {
		return shrink(pixels, true, exifOrientation(data))
	}
	return shrink(pixels, false, 0)
}

// shrink encodes an image anew, within the limits. It tries PNG first, which
// keeps text sharp, unless the image is a photo.
func shrink(pixels image.Image, photo bool, turn orientation) (picture, error) {
	p := picture{original: turn.size(pixels.Bounds().Size())}
	pixels = turn.upright(scaleDown(pixels, maxImageSide))
	for side := maxImageSide; ; {
		pixels = scaleDown(pixels, side)
		var data bytes.Buffer
		var err error
		if photo {
			p.MIMEType, err = "image/jpeg", jpeg.Encode(&data, onWhite(pixels), &jpeg.Options{Quality: 85})
		} else {
			p.MIMEType, err = "image/png", png.Encode(&data, pixels)
		}
		if err != nil || data.Len() <= maxImageBytes {
			p.Data = bytes.Clone(data.Bytes()) // the conversation would keep the buffer's spare room
			p.sent = pixels.Bounds().Size()
			return p, err
		}
		if photo {
			side = side * 3 / 4
		}
		photo = true
	}
}

// scaleDown fits an image in a square. It at most halves it in each step, so
// that the fast scaler skips no pixel.
func scaleDown(pixels image.Image, side int) image.Image {
	for {
		size := pixels.Bounds().Size()
		longest := max(size.X, size.Y)
		if longest <= side {
			return pixels
		}
		size = size.Mul(max(side, longest/2)).Div(longest)
		smaller := image.NewRGBA(image.Rect(0, 0, max(size.X, 1), max(size.Y, 1)))
		draw.ApproxBiLinear.Scale(smaller, smaller.Rect, pixels, pixels.Bounds(), draw.Src, nil)
		pixels = smaller
	}
}

// onWhite fills in what is transparent, which JPEG would turn black.
func onWhite(pixels image.Image) image.Image {
	flat := image.NewRGBA(pixels.Bounds())
	draw.Draw(flat, flat.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, pixels, flat.Rect.Min, draw.Over)
	return flat
}
