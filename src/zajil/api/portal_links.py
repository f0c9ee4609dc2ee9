"""Portal links."""

from fastapi import APIRouter

router = APIRouter(tags=["accounts"])
