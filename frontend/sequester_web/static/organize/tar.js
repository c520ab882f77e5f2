// Many files as one tar file. It only refers to them, so nothing is read before it is sent.

const BLOCK = 512;
const encode = (text) => new TextEncoder().encode(text);
const padding = (size) => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);

function header(type, size) {
  const block = new Uint8Array(BLOCK);
  block.set(encode("file"));
  block[124] = 0x80; // the size is in base 256, which has no limit of 8 GiB
  new DataView(block.buffer).setBigUint64(128, BigInt(size));
  block.set(encode(`        ${type}`), 148);
  block.set(encode("ustar  "), 257);
  block.set(encode(`${block.reduce((sum, byte) => sum + byte).toString(8).padStart(6, "0")}\0`), 148);
  return block;
}

export function tarOf(files) {
  const parts = [];
  let checksum = 0n;
  for (const file of files) {
    const path = file.webkitRelativePath || file.name;
    const name = encode(`${path}\0`);
    parts.push(header("L", name.length), name, padding(name.length), header("0", file.size), file, padding(file.size));
    for (const byte of encode(`${path}/${file.size}/${file.lastModified}/`)) {
      checksum = BigInt.asUintN(64, (checksum ^ BigInt(byte)) * 0x100000001b3n);
    }
  }
  // An upload resumes by the file's name, which must so change whenever one of the files does.
  return new File([...parts, new Uint8Array(2 * BLOCK)], `${checksum}.tar`, { lastModified: 0 });
}
