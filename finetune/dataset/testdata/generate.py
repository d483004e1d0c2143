"""Draw the test picture in the formats that Go has no encoder for, into the working folder."""

from PIL import Image

corners = Image.new("RGB", (2, 2))
corners.putdata([(200, 40, 40), (40, 200, 40), (20, 20, 80), (240, 240, 240)])
picture = corners.resize((64, 32), Image.Resampling.NEAREST)

picture.save("progressive.jpg", quality=95, progressive=True)
picture.convert("CMYK").save("cmyk.jpg", quality=95)
picture.save("lossy.webp", quality=95)
picture.save("lossless.webp", lossless=True)
