from scripts.generate_models import served_document
from scripts.reference import pages

for page, text in pages(served_document()).items():
    page.write_text(text)
