def version_label(image):
    """Returns the tag of an image, cut to what a label may hold."""
    name = image.partition("@")[0].rpartition("/")[2]
    tag = name.partition(":")[2]
    return re.sub(r"[^A-Za-z0-9_.-]", "-", tag)[:63].strip("_.-")
